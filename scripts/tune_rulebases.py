"""Make the tuned rule bases that ship beside the originals.

python scripts/tune_rulebases.py PANEL.csv

The mortgage file is tuned on the shipped Boston sample. The sovereign file needs a panel of indicators and
ratings, which cannot be shipped: its columns are the inputs of sovereign.frules, `iso3` and `rating_score`.
"""

import sys
from pathlib import Path

import fuzzyshell

FOLDER = Path(__file__).parent.parent / "rulebases"
HEADER = "# {name}.frules with its numbers tuned by scripts/tune_rulebases.py.\n# {caution}\n#\n"


def tune(name: str, data: Path, caution: str, **options: str | float) -> None:
    learned = fuzzyshell.learn(fuzzyshell.load(FOLDER / f"{name}.frules"), data, holdout=0, **options)
    text = HEADER.format(name=name, caution=caution) + learned.rulebase.text
    fuzzyshell.loads(text).save(FOLDER / f"{name}_tuned.frules")
    print(name, learned)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    boston = "It imitates Boston lenders' decisions of 1990, not repayment. See README.md in this folder."
    tune("mortgage", FOLDER / "samples" / "boston_1990.csv", boston, target="denied=0")
    agencies = "It imitates the mean of three agencies' ratings from 2007 to 2017."
    tune("sovereign", Path(sys.argv[1]), agencies, target="rating_score", group="iso3", coverage=0.8)
