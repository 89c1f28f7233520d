# Runs the KJIT_TESTs under kernels/ on kjit's emulator, so it needs no GPU.
# Copy it to .github/workflows/, with kjit as the submodule third_party/kjit.
name: Kernel tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  emulator:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Build the kjit command, and install NVIDIA's wheels
        run: third_party/kjit/tools/setup.sh command
      - name: Test
        run: third_party/kjit/build/kjit test kernels --device emulator --jobs 4 --junit results.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results
          path: results.xml
