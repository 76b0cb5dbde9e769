#!/usr/bin/env bash
# avx512.sh [GTEST FLAGS]: runs the built tests on an emulated processor that has AVX-512.
# QEMU and Valgrind lack AVX-512, so Bochs boots Linux with the tests in its initramfs.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
bin=$root/build/release/bin
parts=$root/build/avx512

# The kernel and the shell are only unpacked: installing them would change how this machine boots.
if [[ ! -d $parts ]]; then
  rm -rf "$parts.new" && mkdir -p "$parts.new" && cd "$parts.new"
  if ! kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/^ *Depends: //p') ||
    ! apt-get download -qq "$kernel" busybox-static; then
    echo "Could not download Debian's kernel and BusyBox. Try apt-get update first." >&2
    exit 1
  fi
  for package in ./*.deb; do dpkg-deb -x "$package" unpacked; done
  mv unpacked/boot/vmlinuz-* vmlinuz
  mv unpacked/bin/busybox .
  rm -r unpacked ./*.deb
  mv "$parts.new" "$parts"
fi

scratch=$(mktemp -d)
trap 'kill -KILL $(jobs -p) 2>/dev/null || true; rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p guest/{bin,dev,proc,sys,tmp} disc

# Every file keeps its path, so that the tests find their libraries, fixtures and the demo.
mapfile -t libraries < <(ldd "$bin/weft-tests" | sed -nE 's/^\s*(.* => )?(\/.*) \(0x.*/\2/p')
cp -RL --parents "$bin" "${libraries[@]}" "$root"/{tests,include,build/release/tests/stand_in} guest
cp "$parts/busybox" guest/bin
cat >guest/init <<END
#!/bin/busybox sh
export PATH=/bin TERM=dumb WEFT_ISA=avx512
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys
echo 1 >/proc/sys/vm/overcommit_memory  # One test reserves far more memory than it touches.
stty -F /dev/ttyS1 115200 -onlcr
$(printf '%q ' "$bin/weft-tests" "$@") >/dev/ttyS1 2>&1
echo "exit status \$?"
stty sane  # Waits until that has been sent.
END
chmod +x guest/init
(cd guest && find . | cpio --quiet -o -H newc) >disc/initrd

cp "$parts/vmlinuz" /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
kernel_flags=(
  initrd=initrd console=ttyS0 quiet
  mitigations=off nokaslr cryptomgr.notests  # These only save time.
  "clearcpuid=xsaves,xsavec"                 # Bochs 2.7 misreports these, and Linux drops AVX.
  panic=-1 reboot=triple                     # When init ends, a triple fault ends Bochs.
)
echo "default vmlinuz ${kernel_flags[*]}" >disc/isolinux.cfg
xorriso -report_about FAILURE -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot \
  -boot-load-size 4 -boot-info-table disc 2>/dev/null

cat >bochsrc <<'END'
cpu: model=corei7_skylake_x, ips=100000000, reset_on_triple_fault=0
memory: guest=2048, host=2048
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
com2: enabled=1, mode=file, dev=output
display_library: term
sound: driver=dummy
log: bochs.log
panic: action=fatal
END
touch console output
# Debian's build starts in its debugger.
printf 'continue\nquit\n' >commands
TERM=vt100 bochs-bin -q -f bochsrc -rc commands </dev/null >screen 2>&1 &
tail -n +1 -f --pid=$! output

status=$(sed -nE 's/^exit status ([0-9]+).*/\1/p' console)
if [[ -z $status ]]; then
  echo "The emulated machine stopped before the tests ended:" >&2
  tail -n 30 console bochs.log >&2
fi
exit "${status:-1}"
