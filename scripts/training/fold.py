"""Learn the parameters of `domsieve fold`, and store them in the library.

    python -m scripts.training.fold SCOP CACHE

SCOP and CACHE are as scripts/training/homstrad.py describes. The tables and the network learn from all families.
The E-values are calibrated on cross-validated searches, which benchmarks/fold_accuracy.py reports on. Training is
seeded, and takes about ten minutes on one core. Run it again whenever the predictor or a method changes.
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from domsieve.folds import calibration
from domsieve.folds.calibration import PARAMETERS_FILE, Calibration, TrainedParameters
from domsieve.folds.methods import METHODS
from scripts.training.fold_network import TrainingOptions
from scripts.training.fold_validation import CrossValidation, train_parameters


@click.command(help=__doc__)
@click.argument("scop", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
def main(scop: Path, cache: Path) -> None:
    validation = CrossValidation(scop, cache)
    if not (path := validation.get_cache_path("all.npz")).exists():
        train_parameters(validation.gold.with_predictors((), validation.gold.is_training), TrainingOptions()).save(path)
    calibrations: dict[str, Calibration] = {}
    is_training = np.ones(len(validation.parts), bool)
    for name in METHODS:
        searches = validation.run_searches(name)
        calibrations |= {
            f"{name} by {source}": searches.fit_calibration(source, is_training) for source in searches.statistics
        }
    learned = replace(TrainedParameters.load(path), calibrations=calibrations)
    learned.save(Path(calibration.__file__).with_name(PARAMETERS_FILE))


if __name__ == "__main__":
    main()
