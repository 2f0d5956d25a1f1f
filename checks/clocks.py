"""Does every lane of the staircase lie within 0.1% of the line, in 200 runs of 200?"""

from asv_cuda.measuring.clocks import audit, staircase

from . import run

RUNS = 200


def check() -> bool:
    deviations = [staircase.run().worst_deviation for _ in range(RUNS)]
    held = sum(deviation <= audit.LINE_TOLERANCE for deviation in deviations)
    print(f"{held} of {RUNS} runs within {audit.LINE_TOLERANCE:.1%}. The worst lane: {max(deviations):.5%}")
    return held == RUNS


if __name__ == "__main__":
    run(check)
