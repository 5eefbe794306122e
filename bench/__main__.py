from bench._cli.main import main

raise SystemExit(main())
