"""Launch templates."""

import base64
import binascii
import re
from typing import Any

from ...calls import Call, rule
from ...errors import AwsError, require
from ...messages import Json
from ...world import Region
from . import inventory

_MAXIMUM_USER_DATA = 16384


def check_user_data(settings: Json) -> None:
    try:
        size = len(base64.b64decode(settings.get("UserData", ""), validate=True))
    except binascii.Error as error:
        raise AwsError("InvalidUserData.Malformed", "User data is not base64.") from error
    require(
        size <= _MAXIMUM_USER_DATA, "InvalidUserData.Malformed", f"User data is limited to {_MAXIMUM_USER_DATA} bytes"
    )


def named_template(region: Region, reference: Json) -> Any:
    if "LaunchTemplateId" in reference:
        return inventory.get(region, "lt", reference["LaunchTemplateId"])
    return region.ec2.get_launch_template_by_name(reference.get("LaunchTemplateName"))


def named_version(region: Region, reference: Json) -> Any:
    return named_template(region, reference).get_version(reference.get("Version", "$Default"))


@rule("ec2", "CreateLaunchTemplate")
def create_launch_template(call: Call) -> Json:
    name, data = call.params["LaunchTemplateName"], call.params["LaunchTemplateData"]
    valid = re.fullmatch(r"[\w().\-/]{3,128}", name, re.ASCII)
    require(valid, "InvalidLaunchTemplateName.MalformedException", f"{name} is not a valid name.")
    check_user_data(data)
    # moto adds the template's own tags to the data that it is given.
    result = call.forward(LaunchTemplateData={})
    named_template(call.region, result["LaunchTemplate"]).latest_version().data = data
    return result


@rule("ec2", "CreateLaunchTemplateVersion")
def create_launch_template_version(call: Call) -> Json:
    template, data = named_template(call.region, call.params), call.params["LaunchTemplateData"]
    check_user_data(data)
    inherited = template.get_version(call.params["SourceVersion"]).data if "SourceVersion" in call.params else {}
    return call.forward(LaunchTemplateData=inherited | data)


@rule("ec2", "DescribeLaunchTemplates")
def describe_launch_templates(call: Call) -> Json:
    for template_id in call.params.get("LaunchTemplateIds", []):
        inventory.get(call.region, "lt", template_id)
    result = call.forward(MaxResults=len(call.ec2.launch_templates))
    for template in result["LaunchTemplates"]:
        # moto shows the tags that it was created with.
        template["Tags"] = inventory.tag_list(call.ec2.tags[template["LaunchTemplateId"]])
    return result


@rule("ec2", "DescribeLaunchTemplateVersions")
def describe_launch_template_versions(call: Call) -> Json:
    # moto lists a version twice when it is both the latest and the default.
    versions = call.forward()["LaunchTemplateVersions"]
    unique = {(each["LaunchTemplateId"], each["VersionNumber"]): each for each in versions}
    return {"LaunchTemplateVersions": list(unique.values())}
