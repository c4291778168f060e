"""Arma's and DayZ's editable models, with the skeletons of their `model.cfg`."""
