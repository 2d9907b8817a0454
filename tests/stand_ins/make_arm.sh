#!/bin/sh
# Makes FOLDER/python: Debian's Python for aarch64 under QEMU, with PoCL and a C compiler.
# It takes Debian's mmdebstrap, qemu-user and gcc-aarch64-linux-gnu.
set -eu
folder=$1 root=$1/root

if [ ! -e "$folder/python" ]; then
    rm -rf "$root" && mkdir -p "$folder"
    . /etc/os-release
    mmdebstrap --quiet --variant=extract --arch=arm64 --include=python3,pocl-opencl-icd,libgomp1 \
        "$VERSION_CODENAME" "$root"
    rm -rf "$root/dev" "$root/tmp"  # QEMU would prefer them to the real ones.
fi
version=$(basename "$(realpath "$root/usr/bin/python3")" | cut -c7-)
uv pip install -q --target "$folder/packages" --only-binary :all: -r pyproject.toml \
    --python-platform aarch64-manylinux_2_36 --python-version "$version"

# An emulated compiler would be ten times slower, and a cross compiler has no CPU of its own.
cat > "$folder/cc" <<'END'
#!/bin/bash
exec aarch64-linux-gnu-gcc "${@/#-mcpu=native/-mcpu=neoverse-n1}"
END

# Python takes this script for its own program, so that its workers are emulated too.
# PoCL links each kernel with the cross compiler's linker and libgcc.
libgcc=$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")
cat > "$folder/python" <<END
#!/bin/sh
export COMPILER_PATH=/usr/aarch64-linux-gnu/bin LIBRARY_PATH="$libgcc:/usr/aarch64-linux-gnu/lib"
export CC="$folder/cc" PYTHONHOME="$root/usr" PYTHONPATH="$PWD:$folder/packages"
export OCL_ICD_VENDORS="$root/etc/OpenCL/vendors" LD_LIBRARY_PATH="$root/usr/lib/aarch64-linux-gnu"
exec qemu-aarch64 -cpu neoverse-n1 -L "$root" -0 "\$0" "$root/usr/bin/python3" "\$@"
END
chmod +x "$folder/cc" "$folder/python"
