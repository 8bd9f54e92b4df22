from rankfold.cli import run

raise SystemExit(run())
