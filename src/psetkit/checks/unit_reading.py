"""Describe the unit of a pint or astropy quantity, so that the judge needs neither. This runs beside student code."""

import math

from .reading import Compound, NotebookValue

SI_UNITS = {
    "[length]": "m",
    "[mass]": "kg",
    "[time]": "s",
    "[current]": "A",
    "[temperature]": "K",
    "[substance]": "mol",
    "[luminosity]": "cd",
}


def unit_of(quantity: NotebookValue) -> Compound:
    """The unit's name and dimensions, and the scale and offset that take its numbers to SI units."""
    is_pint = hasattr(quantity, "magnitude")
    name = str(quantity.units if is_pint else quantity.unit)
    try:
        powers, (zero, one, two) = _pint_in_si(quantity) if is_pint else _astropy_in_si(quantity.unit)
        is_linear = math.isclose(two - one, one - zero, rel_tol=1e-6)
    except (TypeError, ValueError, AttributeError):
        is_linear = False
    if not is_linear:
        # A logarithmic unit, for one, is comparable only with itself.
        return {"unit": name, "dimensions": name, "scale": 1.0, "offset": 0.0}
    dimensions = " ".join(f"{base}^{float(power):g}" for base, power in sorted(powers.items()))
    return {"unit": name, "dimensions": dimensions, "scale": float(one - zero), "offset": float(zero)}


def _pint_in_si(quantity: NotebookValue) -> tuple[dict[str, float], list[float]]:
    """The powers of the SI units in a quantity's unit, and what 0, 1 and 2 of it come to in those."""
    powers = {SI_UNITS.get(name, name): power for name, power in quantity.dimensionality.items()}
    marks = [type(quantity)(number, quantity.units) for number in (0.0, 1.0, 2.0)]
    if not powers.keys() <= set(SI_UNITS.values()):
        return powers, [mark.to_root_units().magnitude for mark in marks]
    target = " * ".join(f"{base} ** {power}" for base, power in powers.items()) or "dimensionless"
    return powers, [mark.to(target).magnitude for mark in marks]


def _astropy_in_si(unit: NotebookValue) -> tuple[dict[str, float], list[float]]:
    """The same for an astropy unit."""
    from astropy import units

    if unit.physical_type == "temperature":
        return {"K": 1}, list(unit.to(units.K, [0.0, 1.0, 2.0], equivalencies=units.temperature()))
    si = unit.decompose()
    # An angle is a pure number, as it is in pint.
    powers = {str(base): power for base, power in zip(si.bases, si.powers, strict=True) if base != units.rad}
    return powers, [0.0, abs(si.scale), 2 * abs(si.scale)]  # That of a magnitude is negative.
