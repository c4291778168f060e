"""Playing clips, stepping the simulation, and asking for the result.

`character` imports no compiled code, so commands that move nothing stay quick to start.
"""
