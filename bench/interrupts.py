"""How long Ctrl-C takes to end large fits: ``python -m bench.interrupts``."""

from tests.long_fits import LONG_FITS, interrupt

if __name__ == "__main__":
    print("| Fit | Longest wait |\n|---|---|")
    for name, (model, data) in LONG_FITS.items():
        interrupt(model, data(0.1), after=5 if name == "SVC" else 1)  # compiles
        large = data(50)
        waits = [interrupt(model, large, after)[1] for after in (0.05, 0.4, 1.5)]
        print(f"| {name} | {max(waits):.2f} s |", flush=True)
