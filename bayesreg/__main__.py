from bayesreg.cli import main

raise SystemExit(main())
