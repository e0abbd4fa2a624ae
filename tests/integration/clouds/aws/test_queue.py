"""The termination handler's queue, event rules and lifecycle hooks."""

import json
from dataclasses import replace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.live_cluster import open_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.destroy.destroy import destroy_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import NoLock
from botocore.exceptions import ClientError

from integration.operations.rolling.test_in_the_cloud import Run
from support.aws_account import NAME, Account, manifest, quiet
from support.aws_inventory import destroy

QUEUE = "fields-example-com-nth"
URL = f"https://sqs.eu-west-1.amazonaws.com/123456789012/{QUEUE}"
RULES = [f"{NAME}-{event}" for event in ("ASGLifecycle", "InstanceScheduledChange", "InstanceStateChange")]
RULES.append(f"{NAME}-SpotInterruption")
HOOK = "nodes-NTHLifecycleHook"
NODES = {"AutoScalingGroupName": f"nodes.{NAME}"}
NOTHING = ([], [], [])
EVERYTHING = ([URL], RULES, [HOOK])
# What the operator's policy of release 0.2.0 lacks.
NEW_RIGHTS = ["events:*", "sqs:*", "autoscaling:CompleteLifecycleAction"]


@pytest.fixture
def account(account: Account) -> Account:
    return replace(account, settings=replace(account.settings, cloud_controller=True))


def existing(account: Account) -> tuple[list[str], list[str], list[str]]:
    scaling = account.client("autoscaling")
    groups = [group["AutoScalingGroupName"] for group in scaling.describe_auto_scaling_groups()["AutoScalingGroups"]]
    hooks = (scaling.describe_lifecycle_hooks(AutoScalingGroupName=name)["LifecycleHooks"] for name in groups)
    return (
        account.client("sqs").list_queues().get("QueueUrls", []),
        sorted(rule["Name"] for rule in account.client("events").list_rules()["Rules"]),
        sorted(hook["LifecycleHookName"] for listed in hooks for hook in listed),
    )


def opened(account: Account, text: str):
    settings = replace(account.settings, manifest_text=text)
    return open_cluster(require_plan(settings), settings, quiet)


def started(account: Account, text: str, **more):
    account.prepare(text)
    return account.apply(text, **more)


def handlers(plan) -> list[str]:
    names = (addon for addon in plan.addons if addon.name == "aws-node-termination-handler")
    return ["queue" if addon.access else "metadata" for addon in names]


def warnings_of(account: Account, text: str, **more) -> tuple[list[str], str]:
    """Apply, and return the handler's mode and what is said of it."""
    findings = Findings()
    plan = account.apply(text, findings=findings, **more).plan
    return handlers(plan), "".join(f.message for f in findings.warnings if f.field == "spec.nodeTerminationHandler")


def left_by_destroy(account: Account) -> str:
    settings = replace(account.settings, manifest_text=manifest())
    outcome = destroy_cluster(require_plan(settings), settings, check=True, say=quiet, open_lock=lambda _: NoLock())
    return "".join(outcome.unseen)


def policy_of(*statements: dict) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def state_of(account: Account, instance: str) -> str:
    (found,) = account.client("ec2").describe_instances(InstanceIds=[instance])["Reservations"]
    return found["Instances"][0]["State"]["Name"]


def test_scale_in_and_spot_warnings_reach_the_handler_and_the_instance_waits_for_its_answer(account):
    account.prepare(manifest())
    account.cloud.unkind(throttle_rate=0, page_size=None, empty_page_rate=0, lag=0)
    account.converge(manifest(nodes={"minSize": 0}))
    account.cloud.faults()
    assert existing(account) == EVERYTHING
    scaling, member = account.client("autoscaling"), account.instance_id("member.masters")
    scaling.set_desired_capacity(**NODES, DesiredCapacity=1)
    worker = account.instance_id("nodes")
    sqs, ec2, answering = (account.cloud.instance_client(name, member) for name in ("sqs", "ec2", "autoscaling"))

    def event(kind: str) -> dict:
        messages = sqs.receive_message(QueueUrl=URL, MaxNumberOfMessages=10)["Messages"]
        for message in messages:
            sqs.delete_message(QueueUrl=URL, ReceiptHandle=message["ReceiptHandle"])
        (found,) = (body for body in (json.loads(each["Body"]) for each in messages) if kind in body["detail-type"])
        return found["detail"]

    scaling.set_desired_capacity(**NODES, DesiredCapacity=0)
    action = event("Instance-terminate Lifecycle Action")
    assert (action["EC2InstanceId"], state_of(account, worker)) == (worker, "running")
    (instance,) = ec2.describe_instances(InstanceIds=[worker])["Reservations"][0]["Instances"]
    assert "aws-node-termination-handler/managed" in {tag["Key"] for tag in instance["Tags"]}
    answer = {key: action[key] for key in ("AutoScalingGroupName", "LifecycleHookName", "LifecycleActionToken")}
    with pytest.raises(ClientError, match="AccessDenied"):
        account.cloud.instance_client("sqs", worker).receive_message(QueueUrl=URL)
    with pytest.raises(ClientError, match="AccessDenied"):
        sqs.receive_message(QueueUrl=account.client("sqs").create_queue(QueueName="other-nth")["QueueUrl"])
    answering.complete_lifecycle_action(**answer, LifecycleActionResult="CONTINUE")
    assert state_of(account, worker) == "terminated"

    account.cloud.control("POST", f"instances/{member}/interruption")
    assert event("Spot Instance Interruption Warning")["instance-id"] == member


@pytest.mark.long
def test_drift_is_mended_and_all_goes_when_the_handler_does_even_if_runs_are_cut_off(account):
    started(account, manifest())
    events, scaling = account.client("events"), account.client("autoscaling")
    arn = events.list_targets_by_rule(Rule=RULES[0])["Targets"][0]["Arn"]
    events.disable_rule(Name=RULES[0])
    events.put_targets(Rule=RULES[1], Targets=[{"Id": "terraform-1", "Arn": arn}, {"Id": "mine", "Arn": f"{arn}2"}])
    account.client("sqs").set_queue_attributes(QueueUrl=URL, Attributes={"Policy": ""})
    scaling.delete_lifecycle_hook(**NODES, LifecycleHookName=HOOK)
    # As kOps leaves a group of any role, beside a hook of the user's.
    for name in ("member-NTHLifecycleHook", "mine"):
        hook = {"LifecycleHookName": name, "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING"}
        scaling.put_lifecycle_hook(AutoScalingGroupName=f"member.masters.{NAME}", **hook)
    assert [(change.action, change.name) for change in account.converge(manifest()).changes] == [
        ("update", RULES[0]),
        ("update", RULES[1]),
        ("delete", f"member-NTHLifecycleHook of member.masters.{NAME}"),
        ("create", f"{HOOK} of nodes.{NAME}"),
        ("update", QUEUE),
    ]
    assert [target["Id"] for target in events.list_targets_by_rule(Rule=RULES[1])["Targets"]] == ["1", "mine"]

    tuned = {"managedASGTag": "mine", "enableRebalanceDraining": True, "enableScheduledEventDraining": False}
    account.apply(manifest({"nodeTerminationHandler": tuned}))
    assert existing(account)[1] == [RULES[0], RULES[2], f"{NAME}-RebalanceRecommendation", RULES[3]]
    assert "mine" in {tag["Key"] for tag in account.group("nodes")["Tags"]}

    off = manifest({"nodeTerminationHandler": {"enabled": False}})
    account.cloud.faults(fail_call=1, fail_action="DeleteQueue")
    with pytest.raises(SlipwayError, match="DeleteQueue"):
        account.apply(off)
    assert existing(account) == ([URL], [], ["mine"])
    account.cloud.faults()
    account.converge(off)
    asked = {(call["service"], call["action"]) for call in account.cloud.calls()}
    assert not [call for call in asked if call[0] in ("events", "sqs") or call[1] == "DescribeLifecycleHooks"]
    assert existing(account) == ([], [], ["mine"])


def test_a_roll_answers_the_hook_itself_and_destroy_waits_for_none(account):
    started(account, manifest())
    account.client("events").put_rule(Name=f"{NAME}-RebalanceRecommendation", EventPattern='{"source": ["mine"]}')
    for machine_type, denied in (("t3.large", []), ("t3.xlarge", NEW_RIGHTS)):
        account.cloud.faults(deny=denied)
        old = account.instance_id("nodes")
        text = manifest({"rollingUpdate": {"maxSurge": 0}}, nodes={"machineType": machine_type})
        assert Run(account, text, {}).to_the_end() == ["nodes"]
        assert state_of(account, old) == "terminated"
    account.cloud.faults()
    # One that Auto Scaling has begun to end is still a machine, and a roll may pick it.
    live = opened(account, text)
    (worker,) = (machine for machine in live.machines() if machine.group.name == "nodes")
    live.replacer.terminate(worker)
    census = live.replacer.census(["nodes"], [worker])
    assert worker in census.machines and worker.id in census.leaving and not live.replacer.fallen([worker.id])
    assert [shortfall.group.name for shortfall in live.shortfalls([worker])] == ["member", "nodes"]
    live.replacer.detach([worker])
    live.replacer.terminate(worker)
    assert state_of(account, worker.id) == "running"
    destroy(account, text)
    assert existing(account) == ([], [f"{NAME}-RebalanceRecommendation"], [])


def test_an_operator_with_no_right_to_the_queue_keeps_the_cluster_as_it_is(account):
    account.prepare(manifest())
    account.cloud.faults(deny=NEW_RIGHTS)
    explicit = manifest({"nodeTerminationHandler": {"enableSQSTerminationDraining": True}})
    assert account.refusals(explicit) == [("spec.nodeTerminationHandler", "no-queue")]
    assert warnings_of(account, manifest({"nodeTerminationHandler": {}}), check=True)[0] == ["metadata"]
    modes, said = warnings_of(account, manifest())
    assert modes == [] and "events:ListRules" in said
    assert not left_by_destroy(account)
    hook = {"LifecycleHookName": HOOK, "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING"}
    account.client("autoscaling").put_lifecycle_hook(**NODES, **hook)
    assert list(map(str, account.apply(manifest()).changes)) == [f"delete lifecycle_hook {HOOK} of nodes.{NAME}"]
    live = opened(account, manifest())
    assert handlers(live.cloud.plan_in_effect(live.plan)) == []

    account.cloud.faults()
    assert existing(account) == NOTHING
    older = {"InstanceIds": [account.instance_id("nodes")]}
    assert warnings_of(account, manifest()) == (["queue"], "")
    assert existing(account) == EVERYTHING
    assert handlers(live.cloud.plan_in_effect(live.plan)) == ["queue"]
    # The handler ignores an instance that lacks its tag.
    (handler,) = (addon for addon in live.plan.addons if addon.name == "aws-node-termination-handler")
    (instance,) = account.client("ec2").describe_instances(**older)["Reservations"][0]["Instances"]
    assert handler.values["managedTag"] in {tag["Key"] for tag in instance["Tags"]}

    account.cloud.faults(deny=NEW_RIGHTS)
    modes, said = warnings_of(account, manifest())
    assert modes == ["queue"] and "left as they are" in said and account.writes() == []
    assert f"The queue {QUEUE} and the EventBridge rules {NAME}-* stay" in left_by_destroy(account)
    destroy(account, manifest())


def test_an_operator_who_may_read_but_not_make_the_queue_learns_that_before_any_write(account):
    account.prepare(manifest())
    iam = account.client("iam")
    trust = {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}
    role = iam.create_role(RoleName="ops", Path="/people/", AssumeRolePolicyDocument=policy_of(trust))["Role"]
    keys = account.client("sts").assume_role(RoleArn=role["Arn"], RoleSessionName="ops")["Credentials"]
    login = {"access_key": "AccessKeyId", "secret_key": "SecretAccessKey", "session_token": "SessionToken"}
    aws = account.settings.aws | {name: keys[key] for name, key in login.items()}
    operator = replace(account, settings=replace(account.settings, aws=aws))

    def deny(*actions: str) -> None:
        everything = {"Effect": "Allow", "Action": "*", "Resource": "*"}
        document = policy_of(everything, {"Effect": "Deny", "Action": actions, "Resource": "*"})
        iam.put_role_policy(RoleName="ops", PolicyName="all", PolicyDocument=document)

    deny("sqs:CreateQueue")
    modes, said = warnings_of(operator, manifest(), check=True)
    assert modes == [] and "may not call sqs:CreateQueue." in said
    deny("events:PutRule")
    explicit = manifest({"nodeTerminationHandler": {"enableSQSTerminationDraining": True}})
    assert operator.refusals(explicit) == [("spec.nodeTerminationHandler", "no-queue")]
    # One who only plans.
    deny("sqs:Create*", "events:Put*", "autoscaling:Create*")
    assert warnings_of(operator, manifest(), check=True) == (["queue"], "")


def test_a_network_with_no_way_to_sqs_gets_no_hook_until_it_has_one(account):
    subnet = {"name": "a", "id": "subnet-1", "zone": "eu-west-1a", "type": "Private", "cidr": "10.0.16.0/20"}
    cluster = {
        "networkID": "vpc-1",
        "subnets": [subnet | {"egress": "External"}],
        "topology": {"dns": {"type": "None"}},
        "api": {"loadBalancer": {"type": "Internal", "class": "Network"}},
        "kubernetesApiAccess": ["10.0.0.0/8"],
    }
    text, ec2 = manifest(cluster), account.client("ec2")
    account.prepare(text)
    (sts,) = (one for one in ec2.describe_vpc_endpoints()["VpcEndpoints"] if one["ServiceName"].endswith(".sts"))

    def add_endpoint(service: str) -> None:
        place = {"VpcId": "vpc-1", "SubnetIds": ["subnet-1"], "SecurityGroupIds": [sts["Groups"][0]["GroupId"]]}
        ec2.create_vpc_endpoint(ServiceName=f"com.amazonaws.eu-west-1.{service}", VpcEndpointType="Interface", **place)

    add_endpoint("elasticloadbalancing")
    add_endpoint("autoscaling")
    mirrors = {
        "ignore_flows": [f"{who}-to-{what}" for who in ("members", "workers") for what in ("assets", "registry")]
    }
    modes, said = warnings_of(account, text, **mirrors)
    assert modes == [] and "sqs" in said
    assert existing(account) == NOTHING
    add_endpoint("sqs")
    assert warnings_of(account, text, **mirrors) == (["queue"], "")
    assert existing(account) == EVERYTHING


def test_a_profile_of_the_users_that_may_not_read_the_queue_gets_no_hook(account):
    text = manifest(member={"iam": {"profile": "arn:aws:iam::123456789012:instance-profile/own"}})
    account.prepare(text)
    iam = account.client("iam")
    role = iam.get_instance_profile(InstanceProfileName="own")["InstanceProfile"]["Roles"][0]["RoleName"]
    for effect, modes in (("Deny", []), ("Allow", ["queue"])):
        policy = policy_of({"Effect": effect, "Action": "sqs:*", "Resource": "*"})
        iam.put_role_policy(RoleName=role, PolicyName="queue", PolicyDocument=policy)
        assert warnings_of(account, text, check=True)[0] == modes


def test_a_queue_of_that_name_that_is_not_the_clusters_is_refused_before_any_write(account):
    account.prepare(manifest())
    account.client("sqs").create_queue(QueueName=QUEUE, tags={"KubernetesCluster": "fields-example.com"})
    with pytest.raises(SlipwayError, match=f"queue {QUEUE} exists and is not tagged"):
        account.apply(manifest())
    assert account.writes() == []
