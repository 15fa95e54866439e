"""The shipped surrogate: errors, torn molecules, dynamics, its charges and distances, and Deep-DFT's Figure 3."""

import jax
import jax.numpy as jnp
import numpy as np
import surrogate_ani
from ase.data import atomic_masses
from common import DATA, PICTURES, arguments, mae, score, table
from scipy.optimize import minimize

import zetalift
from zetalift.checks.bonds import BONDED, contacts, ratios
from zetalift.data.files import read_frames
from zetalift.data.smiles import from_smiles
from zetalift.levels import Level
from zetalift.models import engine
from zetalift.models.graph import graph_of
from zetalift.molecule import Molecule
from zetalift.plots import panels
from zetalift.pyscf.build import converge, mean_field, mole
from zetalift.training.losses import JAX
from zetalift.units import BOHR, BOLTZMANN, EV
from zetalift.workflows.run import optimise

MODEL, LEVEL = zetalift.load_model("surrogate"), "b3lyp/none"
OTHERS = ["O", "N", "CC", "C=C", "C#N", "CO", "C=O", "CF", "CS", "CCl"]


def energies(molecule, geometries):
    molecules = (Molecule(molecule.numbers, positions) for positions in geometries)
    return np.array(
        [v.atomic.sum() for batch in engine.batches(molecules) for v in engine.evaluate(MODEL, batch, LEVEL)]
    )


def relaxed(molecule):
    def objective(x):
        values = engine.evaluate(MODEL, [Molecule(molecule.numbers, x.reshape(-1, 3))], LEVEL, True)[0]
        return values.atomic.sum(), values.gradient.ravel()

    return Molecule(
        molecule.numbers, minimize(objective, molecule.positions.ravel(), jac=True, tol=1e-5).x.reshape(-1, 3)
    )


def displaced(molecule, atoms, steps):
    """Energies above the start's, in eV, with some atoms moved by each of `steps` in Angstrom."""
    moving = np.isin(np.arange(len(molecule)), atoms)[:, None]
    found = energies(molecule, [molecule.positions + moving * np.array(step) / BOHR for step in (0, *steps)])
    return (found[1:] - found[0]) * EV


def torn_molecules():
    methane, directions = relaxed(from_smiles("C")), np.random.default_rng(0).normal(size=(60, 3))
    reach = np.linspace(0.2, 8, 40)
    rows = [
        [
            "methane's carbon, 60 directions",
            float(displaced(methane, [0], [d * r / np.linalg.norm(d) for d in directions for r in reach]).min()),
        ]
    ]
    for smiles in OTHERS:
        molecule, lowest = relaxed(from_smiles(smiles)), np.inf
        for i, j, _ in zip(*contacts(molecule, BONDED), strict=True):
            distances = np.linalg.norm(molecule.positions[:, None] - molecule.positions[[i, j]], axis=2)
            bond = (molecule.positions[j] - molecule.positions[i]) * BOHR
            factors = [*np.linspace(0.3, 0.9, 13), *np.linspace(1.1, 7, 40)]
            lowest = min(
                lowest,
                displaced(molecule, np.flatnonzero(distances.argmin(1) == 1), [(f - 1) * bond for f in factors]).min(),
            )
        rows.append([f"each bond of {smiles}, 0.3 to 0.9 and 1.1 to 7 times its length", float(lowest)])
    table(["Scan", "Lowest point above equilibrium (eV)"], rows)

    figure, (left, right) = panels(2)
    line = np.linspace(-8, 8, 65)
    plane = displaced(methane, [0], [(x, y, 0) for y in line for x in line]).reshape(65, 65)
    figure.colorbar(left.pcolormesh(line, line, plane, vmin=0, vmax=25), label="energy above equilibrium (eV)")
    left.set(xlabel="carbon's shift in x (Angstrom)", ylabel="in y (Angstrom)")
    right.plot(line := np.linspace(-8, 8, 321), displaced(methane, [0], [(x, 0, 0) for x in line]))
    right.set(xlabel="carbon's shift in x (Angstrom)", ylabel="energy above equilibrium (eV)", ylim=(-1, 30))
    figure.savefig(PICTURES / "deep-dft-figure3.png")


def dynamics(molecules, picoseconds, temperature=500):
    """Langevin dynamics of all at once, in 1 fs steps, with the forward pass on JAX. Counts those left whole."""
    graph, _ = graph_of(molecules, np.inf)
    w, numbers = jax.tree.map(jnp.float32, MODEL.members[0]), np.concatenate([m.numbers for m in molecules])
    mass, step, heat, kept = atomic_masses[numbers, None] * 1822.888, 41.341, BOLTZMANN * temperature, np.exp(-0.01)

    def energy(x):
        vectors = jnp.where(graph.mask[..., None] > 0, (x[graph.neighbours] - x[:, None]) * BOHR, 2.0)
        return (MODEL.network.forward(JAX, w, graph, vectors) @ w["head"]).sum()

    @jax.jit
    def advance(x, v, noise):
        v = v - step * jax.grad(energy)(x) / mass
        thermal = kept * v + np.sqrt((1 - kept**2) * heat / mass) * noise
        return x + step * (v + thermal) / 2, thermal

    rng, x = np.random.default_rng(0), np.concatenate([m.positions for m in molecules])
    v, bonds, whole = (
        rng.normal(size=x.shape) * np.sqrt(heat / mass),
        [contacts(m, BONDED) for m in molecules],
        np.ones(len(molecules), bool),
    )
    for k in range(round(picoseconds * 1000)):
        x, v = advance(x, v, rng.normal(size=x.shape))
        if k % 50 == 49:
            parts = np.split(np.array(x, float), np.cumsum([len(m) for m in molecules])[:-1])
            whole &= [
                ratios(Molecule(m.numbers, part), *b[:2]).max() < 1.5
                for m, part, b in zip(molecules, parts, bonds, strict=True)
            ]
    print(f"{whole.sum()} of {len(whole)} molecules stay whole through {picoseconds} ps at {temperature} K\n")


def interpretation(molecules):
    """Charges against Hartree-Fock/6-31G* Mulliken charges, and pair minima against the bonds' lengths."""
    charges, lengths = [], []
    for molecule in molecules:
        found, mf = (
            zetalift.explain(molecule.numbers, molecule.positions),
            mean_field(mole(molecule, "6-31g*-sph"), Level("hf", "6-31g*-sph")),
        )
        converge(mf)
        charges += zip(found.charges, mf.mulliken_pop(verbose=0)[1], strict=True)
        bonded = ratios(molecule, *found.pairs.T) < BONDED
        lengths += zip(found.equilibrium_distances()[bonded] * BOHR, found.distances[bonded] * BOHR, strict=True)
    rows = []
    for name, pairs in (("charges (e)", charges), ("bond lengths (Angstrom)", lengths)):
        ours, theirs = np.array(pairs)[np.isfinite(pairs).all(1)].T
        rows.append([name, len(ours), float(np.corrcoef(ours, theirs)[0, 1]), float(abs(ours - theirs).mean())])
    table(["Quantity", "Count", "Correlation", "Mean absolute difference"], rows)


def optimised_in_pyscf(smiles):
    molecule = from_smiles(smiles)
    mf, _ = optimise(mean_field(mole(molecule, "6-31g*-sph"), Level("hf", "6-31g*-sph")), most_steps=5)
    return Molecule(molecule.numbers, mf.mol.atom_coords())


def run(options):
    test = [frame for frame in read_frames(DATA / "labelled.xyz.gz") if frame.split == "test"]
    gdb = [frame for frame in test if frame.info["kind"] == "gdb"]
    found = [score(MODEL, frames, "b3lyp/cc-pvdz") for frames in (gdb, test)]
    table(
        ["Test frames", "Count", "MAE (kcal/mol)"],
        [[name, len(s.frames), mae(s)] for name, s in zip(("GDB-like", "all neutral"), found, strict=True)],
    )
    torn_molecules()
    unseen = sorted({frame.group: frame for frame in gdb}.values(), key=lambda frame: len(frame.molecule))
    interpretation([optimised_in_pyscf(frame.group) for frame in unseen[:8]])
    dynamics([frame.molecule for frame in unseen if len(frame.molecule) > 3][:20], options.picoseconds)
    if options.parts != "none":
        surrogate_ani.run(options)


if __name__ == "__main__":
    run(arguments(__doc__, picoseconds=10.0, **surrogate_ani.OPTIONS))
