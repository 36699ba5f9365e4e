"""StatsBomb's pitch: 120 × 80 units, with y growing towards the right touchline."""

import numpy as np

from decision_value.pitch import Markings

SIZE = np.array([120.0, 80.0])
_SCALE = Markings([6, 12, 18, 22, 50], [18, 30, 36], (120, 80))
to_metres, to_units = _SCALE.to_metres, _SCALE.to_units
