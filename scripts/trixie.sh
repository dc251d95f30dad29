# shellcheck shell=bash
# Shared by the scripts beside it: Debian Trixie root file systems, cached between runs.
# They need root and debootstrap, on x86-64. Delete a root to rebuild it.
set -euo pipefail

PROJECT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${TMPDIR:-/tmp}
LIBRARIES=(python3-{numpy,scipy,yaml,msgspec,cryptography,click,paho-mqtt})
OPENCV=opencv-python-headless==5.1.0.95

# inside ROOT COMMAND...: runs in the project's folder, which is read-only there.
inside() {
    local root=$1
    shift
    # shellcheck disable=SC2016
    unshare --mount sh -ec '
        root=$1 project=$2; shift 2
        mkdir -p "$root/src/palmlock" "$root/src/shared"
        mount --rbind /dev "$root/dev"
        mount -t proc proc "$root/proc"
        mount -t sysfs -o ro sysfs "$root/sys"
        mount --bind -o ro "$project" "$root/src/palmlock"
        [ ! -d "$project/../shared" ] || mount --bind -o ro "$project/../shared" "$root/src/shared"
        exec chroot "$root" env -i -C /src/palmlock HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
            PATH=/usr/local/bin:/usr/sbin:/usr/bin \
            PIP_CERT=/etc/host-certificates.crt PIP_ROOT_USER_ACTION=ignore "$@"
    ' sh "$root" "$PROJECT" "$@"
}

apt_install() {
    local root=$1
    shift
    inside "$root" apt-get install -qq --yes --no-install-recommends "$@" >&2
}

# once ROOT STEP: runs the function STEP on the root, unless it has succeeded there before.
once() {
    [[ -e $1/.$2 ]] && return
    "$2" "$1"
    touch "$1/.$2"
}

bootstrap() {
    debootstrap --variant=minbase trixie "$1" >&2
    sed -n '1s/ trixie / trixie-backports /p' "$1/etc/apt/sources.list" >"$1/etc/apt/sources.list.d/backports.list"
}

add_libraries() {
    cp /etc/ssl/certs/ca-certificates.crt "$1/etc/host-certificates.crt"
    inside "$1" apt-get update -qq
    apt_install "$1" "${LIBRARIES[@]}" python3-{pytest,hypothesis,matplotlib,venv,pip,setuptools} systemd procps
}

# The installer takes OpenCV from its makers' wheel, which needs far less memory than Debian's build.
add_opencv() {
    inside "$1" pip install --quiet --break-system-packages --no-deps --only-binary :all: "$OPENCV"
}

# Trixie with its own versions of palmlock's libraries.
base_root() {
    once "$CACHE/trixie" bootstrap
    once "$CACHE/trixie" add_libraries
    once "$CACHE/trixie" add_opencv
}

copy_base() {
    mkdir -p "$1"
    cp -a "$CACHE/trixie/." "$1"
}

# Debian lacks Raspberry Pi's packages, so their contents come from PyPI.
add_pi_libraries() {
    apt_install "$1" python3-{av,pil,piexif,prctl,libarchive-c,tqdm,jsonschema,dev} gcc swig
    # Last, since it brings a newer Mesa, beside which apt cannot install the packages above.
    apt_install "$1" -t trixie-backports python3-libcamera libcamera-ipa
    inside "$1" env PYPI=1 pip install --quiet --break-system-packages --no-deps \
        picamera2 simplejpeg pidng videodev2 OpenEXR rpi-lgpio 'lgpio>=0.2'
    cp "$PROJECT/scripts/guest/virtual.yaml" "$1/usr/share/libcamera/pipeline/virtual/"
}

# The base, with picamera2, libcamera and rpi-lgpio.
pi_root() {
    base_root
    once "$CACHE/trixie-pi" copy_base
    once "$CACHE/trixie-pi" add_pi_libraries
}
