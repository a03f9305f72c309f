"""A run's checkpoints and history, kept in its run folder."""

import json
from dataclasses import asdict

from edgeskin.models.backend import keras
from edgeskin.stored import build, parse_json
from edgeskin.train.history import write_events, write_history
from edgeskin.train.loop import Checkpoints, Point, Position
from edgeskin.train.run import STATE, WEIGHTS, Run, reading
from edgeskin.train.step import TrainStep
from edgeskin.train.tensor_files import read_notes, read_tensors, write_tensors
from edgeskin.train.weights import save_weights


class RunCheckpoints(Checkpoints):
    def __init__(
        self, run: Run, network: keras.Model, *, writes: bool, resumes: bool, tensorboard: bool
    ) -> None:
        """`network` is the one whose weights were last validated."""
        self._run, self._network, self._writes, self._resumes = run, network, writes, resumes
        self._tensorboard = tensorboard
        self.best_balanced_accuracy = 0.0
        # The score is kept with the weights, which may be newer than the state that is resumed.
        if resumes and (run.path / WEIGHTS).exists():
            notes = read_notes(run.path / WEIGHTS)
            self.best = float(notes["score"])
            self.best_balanced_accuracy = float(notes["balanced_accuracy"])

    def restore(self, train_step: TrainStep) -> Position:
        path = self._run.path / STATE
        if not (self._resumes and path.exists()):
            return Position()
        with reading(path):
            stored = read_tensors(path)
            for index, variable in enumerate(train_step.variables()):
                variable.assign(stored[str(index)])
            return build(Position, parse_json(read_notes(path)["position"].encode(), path), path)

    def keep_best(self, score: float, point: Point) -> None:
        self.best, self.best_balanced_accuracy = score, point.validation_balanced_accuracy
        if self._writes:
            notes = {"score": repr(score), "balanced_accuracy": repr(self.best_balanced_accuracy)}
            save_weights(self._network, self._run.path / WEIGHTS, notes)

    def save(self, train_step: TrainStep, position: Position) -> None:
        # Every worker reads the variables, since reading batch norm's is a collective operation.
        arrays = {str(i): v.numpy() for i, v in enumerate(train_step.variables())}
        if self._writes:
            notes = {"position": json.dumps(asdict(position))}
            write_tensors(self._run.path / STATE, arrays, notes)
            write_history(self._run.path, position.history)
            if self._tensorboard and position.validated_step == position.step:
                write_events(self._run.path, position.history[-1])
