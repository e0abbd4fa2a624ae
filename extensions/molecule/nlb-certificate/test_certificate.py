from support.migration_walk import KUBECONFIG, assert_tokens_on_443_and_certificates_on_8443

CLUSTER = "certificate.example.com"


def test_tokens_work_on_443_and_client_certificates_on_8443(lab):
    assert_tokens_on_443_and_certificates_on_8443(lab, CLUSTER)


def test_a_new_worker_joins_and_dials_the_second_port(lab):
    lab.await_ready(new := lab.replace("nodes", lab.instances("nodes")[0]))
    assert f"https://api.internal.{CLUSTER}:8443" in lab.sh(new, f"cat {KUBECONFIG}")
