"""What `contrib/quickstart cluster` runs."""

from lab import TOP


def test_the_demo_goes_from_srun_to_the_portal(lab):
    run = lab.bare([TOP / "contrib/demo-cluster", lab.prefix])
    assert run.status == 0, run.stderr
    assert "/?job=1&cluster=lab" in run.stderr
    later = run.stdout.partition("popmeter report 1")[2]
    assert "Parallel efficiency" in later and "No faults." in later
