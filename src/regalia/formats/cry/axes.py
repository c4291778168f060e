"""CryEngine has +Z up and characters that face +Y. This half turn makes that +Y up and facing +Z, and undoes itself."""

import math

from regalia.maths import transforms

TURN = (0.0, math.sqrt(0.5), math.sqrt(0.5), 0.0)
#: The same, as users write it.
ANGLES = (-90.0, 180.0, 0.0)
MATRIX = transforms.compose(rotation=TURN).round()
