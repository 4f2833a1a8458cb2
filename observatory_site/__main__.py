from observatory_site.cli import main

main()
