"""Secondary motion: pendula, springs, projections and rows, colliding with lozenges.

`drivers` describes a set-up, `plan` arranges it in vector lanes, and `solver` runs that plan.
"""
