#!/bin/sh
# Installs Divisi's binary for this machine, after verifying its checksum. See docs/install.md.
set -eu

# A release fills this in with its own address.
published_url=''

connect_seconds_max=20
stall_seconds_max=60
download_seconds_max=3600

usage() {
  cat <<EOF
Usage: sh install.sh [--dir FOLDER] [--from URL]

  --dir FOLDER  Where to put divisi. Default: \$DIVISI_INSTALL_DIR, or ~/.local/bin
  --from URL    The folder with SHA256SUMS and the binaries. Default: \$DIVISI_RELEASE_URL${published_url:+, or $published_url}
EOF
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

has() {
  command -v "$1" >/dev/null 2>&1
}

# As one word for the shell, in a command that is to be pasted.
quoted() {
  printf "'%s'" "$(printf '%s' "$1" | sed "s/'/'\\\\''/g")"
}

read_options() {
  url=${DIVISI_RELEASE_URL:-$published_url}
  folder=${DIVISI_INSTALL_DIR:-${HOME:+$HOME/.local/bin}}
  while [ $# -gt 0 ]; do
    case $1 in
      --dir | --from)
        [ -n "${2:-}" ] || fail "$1 needs a value. See --help." 2
        if [ "$1" = --dir ]; then folder=$2; else url=$2; fi
        shift 2
        ;;
      -h | --help) usage && exit ;;
      *) fail "$1 is not an option. See --help." 2 ;;
    esac
  done
  case $url in
    https://* | http://* | file://*) url=${url%/} ;;
    '') fail "This copy is not from a release, so it has no address. Pass --from URL, the folder with SHA256SUMS." 2 ;;
    *) fail "$url is not an address. Give --from one that begins with https://, http:// or file://." 2 ;;
  esac
  case $folder in
    '') fail "HOME is not set. Pass --dir FOLDER." 2 ;;
    \~/*) folder=$HOME/${folder#??} ;;
    /*) ;;
    *) folder=$PWD/$folder ;;
  esac
  target=${folder%/}/divisi
  [ ! -d "$target" ] || fail "$target is a folder. Move it, or pass another --dir."
}

detect_platform() {
  system=$(uname -s)
  machine=$(uname -m)
  case $system in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    MINGW* | MSYS* | CYGWIN* | Windows*)
      fail "There is no binary for Windows. Set up WSL2 (wsl --install), and run this script there."
      ;;
    *) fail "There is no binary for $system. Use Linux or macOS." ;;
  esac
  case $machine in
    x86_64 | amd64) arch=x64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "There is no binary for $machine. Use an x64 or arm64 machine." ;;
  esac
  if [ $os = linux ] && ldd --version 2>&1 | grep -q musl; then
    fail "This system has musl, and the binary needs glibc. Use a system or container that has it, such as Debian."
  fi
  # Under Rosetta, uname says x86_64 on Apple silicon.
  if [ $os = darwin ] && [ "$(sysctl -n sysctl.proc_translated 2>/dev/null)" = 1 ]; then arch=arm64; fi
  asset=divisi-$os-$arch.gz
}

check_tools() {
  has curl || has wget || fail "Neither curl nor wget is installed. Install one."
  has sha256sum || has shasum || fail "Neither sha256sum nor shasum is installed to verify the download. Install one."
  has gzip || fail "gzip is not installed. Install it."
}

download() {
  if has curl; then
    # A redirect must not lead from https to http.
    case $url in https://*) redirects='=https' ;; *) redirects='=http,https' ;; esac
    curl -fsSL --proto-redir "$redirects" --connect-timeout $connect_seconds_max --speed-time $stall_seconds_max \
      --max-time $download_seconds_max -o "$downloads/$1" "$url/$1"
  else
    wget -q -t 1 -T $stall_seconds_max -O "$downloads/$1" "$url/$1"
  fi || fail "Could not download $url/$1. Check the address and the network, then retry."
}

sha256() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

fetch_verified() {
  downloads=$(mktemp -d "${TMPDIR:-/tmp}/divisi-install.XXXXXX") ||
    fail "Could not make a temporary folder. Set TMPDIR to one that you can write to."
  download SHA256SUMS
  expected=$(sed -n "s/^\([0-9a-f]\{64\}\) [ *]$asset\$/\1/p" "$downloads/SHA256SUMS")
  [ -n "$expected" ] || fail "$url/SHA256SUMS has no checksum for $asset. Check that the address is a release's."
  echo "Downloading $url/$asset"
  download "$asset"
  found=$(sha256 <"$downloads/$asset")
  [ "$found" = "$expected" ] ||
    fail "$asset has checksum $found, not $expected. Nothing was installed. Retry, and report it if it happens again."
}

# Unpacks beside the target, where a rename is atomic. A divisi that is running keeps its old file.
put_in_place() {
  { mkdir -p "$folder" && staged=$(mktemp "$folder/.divisi.XXXXXX"); } ||
    fail "Could not write to $folder. Pass --dir with a folder that you own."
  gzip -dc <"$downloads/$asset" >"$staged" || fail "Could not unpack $asset into $folder. Check the free space."
  chmod 755 "$staged"
  if ! version=$("$staged" --version </dev/null) || [ -z "$version" ]; then
    fail "The binary does not run here, so it was not installed. It needs glibc 2.17 or macOS 13, and a --dir that allows programs."
  fi
  mv -f "$staged" "$target" || fail "Could not replace $target. Remove it, or pass another --dir."
}

say_next_steps() {
  printf 'Installed Divisi %s as %s\n' "$version" "$target"
  first=$(command -v divisi || true)
  if [ "$first" != "$target" ]; then
    [ -z "$first" ] || printf 'Another divisi comes first on your PATH: %s\n' "$first"
    printf "Run this, and add it to your shell's profile:\n  export PATH=%s:\"\$PATH\"\n" "$(quoted "$folder")"
  fi
  [ -z "$1" ] || echo "If a background host is running, 'divisi host stop' lets the new version take over."
  has git || echo "Divisi needs git 2.38 or later. Install it."
  echo "Next: 'divisi doctor' checks the set-up, and 'divisi demo' shows a team at work, with no key."
}

main() {
  downloads='' staged='' replaces=''
  trap 'rm -rf ${downloads:+"$downloads"} ${staged:+"$staged"}' EXIT
  # Not every sh runs the EXIT trap when a signal ends it.
  trap 'exit 130' HUP INT TERM
  read_options "$@"
  detect_platform
  check_tools
  [ ! -e "$target" ] || replaces=yes
  fetch_verified
  put_in_place
  say_next_steps "$replaces"
}

# Piped into sh and cut short, this script does nothing: only the closing brace starts it.
{ main "$@"; }
