"""The classic search: the space of James McCaffrey's demo."""

from evo_lib.evolution.space import Space

CLASSIC_SPACE = Space(
    width=[2, 4, 6, 8, 10, 12, 14, 16, 18, 20],
    activation=["tanh", "relu"],
    batch_size=[1, 2, 4, 6, 8, 10, 12, 14, 16, 20],
    learning_rate=[0.001, 0.005, 0.008, 0.01, 0.02, 0.03, 0.05, 0.08, 0.10, 0.12],
    epochs=[50, 100, 200, 300, 400, 500, 600, 700, 800, 1000],
    optimizer=["sgd", "adam"],
)
