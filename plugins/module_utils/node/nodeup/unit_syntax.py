"""Text in systemd's files, with nothing left for it to expand or split."""

import re


def command_line(words: list[str]) -> str:
    return " \\\n  ".join(map(_argument, words))


def environment_file(variables: dict[str, str]) -> str:
    escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", value) for name, value in variables.items()}
    return "".join(f'{name}="{value}"\n' for name, value in sorted(escaped.items()))


def _argument(word: str) -> str:
    if re.fullmatch(r"[\w/=:,.@+-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'
