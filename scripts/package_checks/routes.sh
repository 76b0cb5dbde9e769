# shellcheck shell=bash disable=SC2154  # check_packages.sh sets the variables
# The ways to get Weft into a program. Each check starts in an empty folder.

users=tests/package
moved_prefix="installed/moved here"

# Copies the users' projects out of the checkout, so that none can lean on it.
copy_users() {
  tar -C "$root" -c examples/lenet5.cpp $users | tar -x
}

# train PROGRAM: LeNet-5 fails unless it ends with 87% of the test set right.
train() {
  require "${data_packages[@]}"
  "$1" /usr/share/datasets/fashion-mnist || die "LeNet-5 did not train in $1"
  [[ -s lenet5.safetensors ]] || die "$1 saved no weights"
}

# Installs `gcc_build`, moves it to `moved_prefix`, and builds the user's project against it.
install_and_build() {
  copy_users
  quietly cmake -Dweft_build="$gcc_build" -Dconfig=Release -Dscratch="$PWD/installed" \
    -Dgenerator=Ninja -Dcompiler=c++ -P $users/install_and_build.cmake
}

# compile_with_pkg_config MODULE SOURCE: makes a program that is named after the source.
compile_with_pkg_config() {
  require pkgconf
  local answer flags
  answer=$(pkg-config --cflags --libs "$1")
  # shellcheck disable=SC2162  # pkg-config puts a backslash before a space in a path
  read -a flags <<<"$answer"
  c++ -std=c++20 -O2 "$2" "${flags[@]}" -o "$(basename "$2" .cpp)"
}

# Builds a user of each library through pkg-config, and runs those that are quick.
use_with_pkg_config() {
  compile_with_pkg_config weft examples/lenet5.cpp
  compile_with_pkg_config weft-vision $users/user/vision.cpp
  compile_with_pkg_config weft-dist $users/user/dist.cpp
  ./vision
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self ./dist
}

# expect_loads PROGRAM TEXT: a line of what `ldd` says has that text.
expect_loads() {
  [[ $(ldd "$1") == *"$2"* ]] || die "$1 does not load $2:"$'\n'"$(ldd "$1")"
}

check_find_package() {
  build_with_gcc
  install_and_build
  expect_loads installed/build/lenet5 "$moved_prefix/lib/libweft.so"
  train installed/build/lenet5
}

check_pkg_config() {
  build_with_gcc
  copy_users
  quietly cmake --install "$gcc_build" --prefix first
  mv first "moved here"
  export PKG_CONFIG_PATH="$PWD/moved here/lib/pkgconfig" LD_LIBRARY_PATH="$PWD/moved here/lib"
  use_with_pkg_config
  expect_loads lenet5 "moved here/lib/libweft.so"
  train ./lenet5
}

check_static() {
  build_with_gcc -DBUILD_SHARED_LIBS=OFF
  install_and_build
  PKG_CONFIG_PATH="$PWD/$moved_prefix/lib/pkgconfig" use_with_pkg_config
  rm "$moved_prefix/lib/libweft.a"
  local program
  for program in lenet5 installed/build/lenet5; do
    [[ $(ldd $program) != *libweft* ]] || die "$program loads a shared Weft"
    expect_loads $program libhwy.so
    expect_loads $program libtbb.so
  done
  train installed/build/lenet5
}

apt_as_root() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --yes "$@"
}

check_deb() {
  require dpkg-dev file
  ! is_installed weft || die "a package called weft is installed, and this check would remove it"
  build_with_gcc
  copy_users
  quietly cpack --config "$gcc_build/CPackConfig.cmake" -B "$PWD"
  local package depends needed
  package=$(realpath weft_*.deb)
  depends=$(dpkg-deb --field "$package" Depends)
  echo "Depends: $depends"
  for needed in libhwy1 libtbb12 libzip4 zlib1g libstdc++6 libpng16-16 libjpeg62-turbo libopenmpi3; do
    [[ ", $depends" == *", $needed "* ]] || die "the package does not depend on $needed"
  done

  (
    trap 'apt_as_root purge weft' EXIT
    apt_as_root install "$package"
    quietly cmake -S $users/user -B build -DCMAKE_BUILD_TYPE=Release
    quietly cmake --build build
    use_with_pkg_config
    expect_loads build/lenet5 "/lib/libweft.so"
    train build/lenet5
  )
  [[ ! -e /usr/include/weft && ! -e /usr/lib/libweft.so ]] || die "removing the package left files"
}

check_fetch_content() {
  require git
  copy_users
  quietly cmake -S $users/parent -B build -Dweft_url="file://$root" \
    -Dweft_commit="$(git -C "$root" rev-parse HEAD)"
  quietly cmake --build build --target lenet5
  train build/lenet5
}

# Makes a virtual environment in venv/, and has pip build for the CPU alone.
prepare_pip() {
  require python3-venv python3-dev
  copy_users
  python3 -m venv venv
  export SKBUILD_CMAKE_DEFINE=WEFT_BUILD_CUDA=OFF
  # To a compiler cache, this is then the same build as the others.
  export SKBUILD_BUILD_DIR=build/packages-wheel CXX=${CXX:-c++}
}

check_wheel() {
  prepare_pip
  quietly venv/bin/pip wheel --no-cache-dir "$root"
  quietly venv/bin/pip install --no-index weft-*.whl
  venv/bin/python -I $users/use_module.py
}

check_git_url() {
  require git
  prepare_pip
  quietly venv/bin/pip install --no-cache-dir "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  venv/bin/python -I $users/use_module.py
}
