"""Map the uncertainty of a soil survey, tile by tile, with a Gaussian process."""

import sys

import torch
from stopwatch import Stopwatch

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BOREHOLES, TILE, SCALE, NUGGET = 2, 30, 6144, 2048, 0.05, 0.1


def covariance(a, b):
    return torch.cdist(a, b).mul_(-1 / SCALE).exp_()


class Survey:
    def __init__(self, sites):
        self.sites = sites
        self.lower = self.factor() if FIXED else None

    def factor(self):
        gram = covariance(self.sites, self.sites)
        gram.diagonal().add_(NUGGET)
        return torch.linalg.cholesky_ex(gram).L

    def variance(self, points):
        lower = self.lower if FIXED else self.factor()
        cross = covariance(self.sites, points)
        whitened = torch.linalg.solve_triangular(lower, cross, upper=False)
        return 1 - whitened.square().sum(0)


def main():
    torch.manual_seed(0)
    survey = Survey(torch.rand(BOREHOLES, 2, device="cuda", dtype=torch.float64))
    tiles = torch.rand(WARMUP + STEPS, TILE, 2, device="cuda", dtype=torch.float64)
    variances = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        variances.append(survey.variance(tiles[step]))
    watch.stop(STEPS)
    print(f"mean variance {torch.cat(variances).mean().item():.4f}")


if __name__ == "__main__":
    main()
