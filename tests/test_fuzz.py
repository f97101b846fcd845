from fuzz.cases import KINDS, kind_of
from fuzz.runner import fuzz

SEEDS = range(220)


def test_spoiled_inputs_and_settings_give_a_result_or_a_clear_error():
    assert set(map(kind_of, SEEDS)) == set(KINDS)
    outcomes, findings = fuzz(SEEDS, run_share=0.03)
    assert not findings, "\n".join(f"Seed {seed}: {finding}" for seed, finding in findings.items())
    assert outcomes["refused"] > 50 and outcomes["read"] > 50 and outcomes["ran"]
