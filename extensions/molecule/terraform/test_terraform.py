from support.lab import changed_counts, output_of

CLUSTER = "public.example.com"


def test_the_api_name_leads_to_the_member_with_no_step_but_apply(lab):
    output_of(lab.playbook("kubeconfig"))
    assert f"server: https://api.{CLUSTER}" in lab.kubectl("config", "view")
    assert lab.ready_nodes() == {*lab.instances("control-plane-a"), *lab.instances("nodes")}
    assert lab.client("elbv2").describe_load_balancers()["LoadBalancers"] == []


def test_no_private_key_is_in_the_files_or_the_state(lab):
    folder = lab.home / "work/terraform"
    files = [*folder.glob("*.tf"), *folder.glob("data/*"), folder / "terraform.tfstate"]
    assert not [file for file in files if "PRIVATE KEY" in file.read_text()]


def test_site_leaves_the_cloud_to_terraform(lab):
    lab.control("DELETE", "calls")
    assert changed_counts(lab.site()) == {"localhost": 0}
    assert [call for call in lab.control("GET", "calls") if call["write"] and call["caller"] == "operator"] == []
