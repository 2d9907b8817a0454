#!/bin/sh
# Makes FOLDER/python: Python for Windows under Wine, with Intel's OpenCL and MinGW's GCC.
# It takes micromamba, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
set -eu
folder=$1 home=$1/home
in_wine() { echo "Z:$1" | tr / '\\'; }
install() {
    uv pip install -q --only-binary :all: --python-version 3.12 \
        --python-platform x86_64-pc-windows-msvc "$@"
}
export WINEPREFIX="$folder/wine" WINEDEBUG=-all

if [ ! -e "$folder/python" ]; then
    rm -rf "$home"
    CONDA_OVERRIDE_WIN=10 micromamba create -qy -p "$home" --platform win-64 -c conda-forge python=3.12
    rm "$home/DLLs/_wmi.pyd"  # Wine's WMI cannot answer it.
    install --target "$folder/intel" intel-opencl-rt
    for name in libgomp-1 libgcc_s_seh-1 libwinpthread-1; do
        cp "$(x86_64-w64-mingw32-gcc -print-file-name=$name.dll)" "$home"
    done
    wineboot -i
    winecfg -v win10
    wine reg add 'HKLM\SOFTWARE\Khronos\OpenCL\Vendors' /f /t REG_DWORD /d 0 \
        /v "$(in_wine "$folder/intel/Library/bin/intelocl64.dll")"
fi
install --target "$home/Lib/site-packages" -r pyproject.toml pytest hypothesis

# NumPy needs Microsoft's C library, which conda brings. Python under Wine needs pipes on all sides.
cat > "$folder/python" <<END
#!/bin/bash
set -o pipefail
export WINEPREFIX='$WINEPREFIX' WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;winedbg.exe=d'
export WINEPATH='$(in_wine "$folder/intel/Library/bin")'
export CC='$(in_wine "$home/python.exe") -I $(in_wine "$PWD/tests/stand_ins/mingw.py")'
: | wine '$home/python.exe' "\$@" 2>&1 | cat
END
chmod +x "$folder/python"
