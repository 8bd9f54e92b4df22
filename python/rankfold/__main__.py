from rankfold.cli import main

raise SystemExit(main())
