"""What a gate found. A manifest keeps it, and a failed gate's error carries it."""

from pydantic import BaseModel


class Verdict(BaseModel):
    """One expectation, as judged. ``samples`` holds a few of the rows that break it."""

    table: str
    expectation: str
    passed: bool
    observed: float | None
    finding: str = ""
    samples: list[dict[str, str | None]] = []

    def describe(self) -> str:
        rows = [
            "    " + ", ".join(f"{name}={value}" for name, value in row.items() if value)
            for row in self.samples
        ]
        return "\n".join(
            [f"  table {self.table}: expected that {self.expectation}, but {self.finding}", *rows]
        )
