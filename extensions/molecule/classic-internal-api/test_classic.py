CLUSTER = "classic.example.com"


def test_the_worker_dials_the_balancer_for_the_api_and_the_member_for_the_handshake(lab):
    (balancer,) = lab.client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
    (worker,), (member,) = lab.instances("nodes"), lab.instances("control-plane-a")

    def address(name):
        return lab.sh(worker, f"getent hosts {name}").split()[0]

    assert address(f"api.internal.{CLUSTER}") == address(balancer["DNSName"])
    assert address(f"kops-controller.internal.{CLUSTER}") == lab.status()["hosts"][member]["address"]
    assert [one["Listener"]["LoadBalancerPort"] for one in balancer["ListenerDescriptions"]] == [443]


def test_a_new_worker_joins_with_no_playbook(lab):
    lab.await_ready(lab.replace("nodes", lab.instances("nodes")[0]))
