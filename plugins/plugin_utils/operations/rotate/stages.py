"""The stages of a rotation, as the state store holds them. A stage begins only once every machine has the last."""

from collections.abc import Sequence

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.pki.keyset import KUBERNETES_CA, parse_keyset
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, damaged, read_keyset, read_record, record_text, require
from . import keysets

LEAVES = "leaves"
AUTHORITIES = "authorities"
TRUST = "trust"
SWITCH = "switch"
DISTRUST = "distrust"
STAGES = (TRUST, SWITCH, DISTRUST)
SUMMARIES = {
    LEAVES: "every machine gets new certificates and keys from the CAs that it has",
    TRUST: "everything trusts new CAs and a new service-account key beside the old",
    SWITCH: "the new ones sign, and every machine gets certificates from them",
    DISTRUST: "nothing trusts the old ones any more",
}


class Rotation:
    def __init__(self, store: Store, keyset_names: Sequence[str]) -> None:
        self._store = store
        self._names = keyset_names
        record = read_record(store, layout.ROTATION)
        # Empty when no rotation is under way.
        self.stage: str = record.get("stage", "?") if record else ""
        self._is_finished = not record or record.get("finished") is True
        # Each keyset's trusted keypairs from before the rotation.
        self._old: dict[str, list[str]] = record.get("old", {}) if record else {}
        if record is not None and not (self.stage in STAGES and set(self._old) == set(keyset_names)):
            raise damaged(store, layout.ROTATION, "Delete it, and start the rotation again.")

    @property
    def left(self) -> tuple[str, ...]:
        if not self.stage:
            return STAGES
        index = STAGES.index(self.stage)
        return STAGES[index + 1 :] if self._is_finished else STAGES[index:]

    def stages_for(self, wanted: str) -> tuple[str, ...]:
        if wanted == AUTHORITIES:
            return self.left
        if wanted in (LEAVES, self.left[0]):
            return (wanted,)
        if wanted not in self.left:
            return ()
        state = f"The stage {self.left[0]} is not finished" if self.stage else "No rotation is under way"
        raise SlipwayError(
            f"{state}, and {wanted} would lock machines out. Set slipway_rotate to {self.left[0]}; nothing was changed."
        )

    def begin(self, stage: str) -> None:
        """Change the keysets. The record is written first, so that the next run can finish one that is cut off."""
        if self.stages_for(stage) != (stage,):
            raise SlipwayError(f"The stage {stage} is finished already. The next is {self.left[0]}.")
        if stage == LEAVES:
            path = layout.keyset(KUBERNETES_CA)
            self._store.put(path, keysets.with_next_leaves(KUBERNETES_CA, require(self._store, path)))
            return
        self._old = self._old or {name: list(read_keyset(self._store, name).keypairs) for name in self._names}
        self._note(stage, finished=False)
        for name in self._names:
            text = require(self._store, layout.keyset(name))
            if (wanted := self._in_stage(name, text)) != text:
                self._store.put(layout.keyset(name), wanted)

    def finish(self, stage: str) -> None:
        if stage == LEAVES:
            return
        if stage != self.stage or self._is_finished:
            raise SlipwayError(f"The stage {stage} has not begun, so it cannot be finished. Run rotate.yml.")
        if stage == DISTRUST:
            self._store.delete(layout.ROTATION)
            self.stage = ""
            self._is_finished = True
            self._old = {}
        else:
            self._note(stage, finished=True)

    def _note(self, stage: str, *, finished: bool) -> None:
        self._store.put(layout.ROTATION, record_text({"stage": stage, "finished": finished, "old": self._old}))
        self.stage = stage
        self._is_finished = finished

    def _in_stage(self, name: str, text: bytes) -> bytes:
        keyset = parse_keyset(name, text)
        old = [keypair for keypair in keyset.keypairs if keypair in self._old[name]]
        new = [keypair for keypair in keyset.keypairs if keypair not in old]
        if self.stage == TRUST:
            return text if new else keysets.with_new_keypair(name, text)
        if not new or (self.stage == DISTRUST and keyset.primary_id in old):
            raise SlipwayError(
                f"The keyset {name} has lost what the last stage gave it. Delete {layout.ROTATION} from the state "
                "store, and start the rotation again."
            )
        if self.stage == SWITCH:
            return keysets.with_primary(name, text, new[-1]) if keyset.primary_id in old else text
        return keysets.with_distrust(name, text, old) if old else text
