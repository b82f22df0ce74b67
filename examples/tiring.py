import numpy as np

import pulsefield as pf


class Tiring(pf.Model):
    """A neuron that answers less each time it has fired."""

    recovery: float = 0.9
    beta: float = 0.2
    alpha_e: float = 0.2
    v_e: float = 5.0
    e0: float = 1.0
    w: pf.models.Kernel = pf.models.kernels.RING

    def step(self, n):
        n.fatigue = self.recovery * n.fatigue + n.y
        n.u = n.s * (1 + self.beta * n.link(self.w)) / (1 + n.fatigue)
        n.e = np.exp(-self.alpha_e) * n.e + self.v_e * n.y
        n.y = n.u > n.e
