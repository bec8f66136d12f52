# For `build` beside this file, which stages the files. One package serves Enterprise Linux 7 and all later ones,
# so it uses nothing that rpm 4.11 lacks.
%global _binary_payload w6.xzdio
%global _rpmformat 4
%global _build_id_links none
%global debug_package %{nil}
%global __os_install_post %{nil}
# The Puppet and Salt modules are for other programs to load, and need no interpreter here.
%global __requires_exclude_from ^/usr/share/

Name: holdfast
Version: %{holdfast_version}
Release: 1
Summary: External node classifier for Puppet and Salt
License: Apache-2.0
Requires(pre): shadow-utils

%description
holdfast keeps assignments and cached facts in PostgreSQL, so that a node
gets the same environment however, and wherever, it is asked. This package
holds both the server and its client. It starts no service by itself.

%install
cp -a %{staged}/. %{buildroot}

%pre
getent group holdfast >/dev/null || groupadd --system holdfast
getent passwd holdfast >/dev/null ||
    useradd --system --gid holdfast --home-dir /var/lib/holdfast --shell /sbin/nologin holdfast

%post
# The systemd of Enterprise Linux 7 does not know StateDirectory.
[ -d /var/lib/holdfast ] || install -d -m 0700 -o holdfast -g holdfast /var/lib/holdfast
# The service is never enabled here, since compilers want only the client.
[ ! -d /run/systemd/system ] || systemctl daemon-reload || true

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl stop holdfast.service || true
    systemctl disable holdfast.service || true
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    [ "$1" = 0 ] || systemctl try-restart holdfast.service || true
fi

%files
%dir /etc/holdfast
%config(noreplace) /etc/holdfast/server.toml
/usr/bin/holdfast
/usr/lib/systemd/system/holdfast.service
/usr/share/bash-completion/completions/holdfast
/usr/share/fish/vendor_completions.d/holdfast.fish
/usr/share/holdfast
/usr/share/zsh/site-functions/_holdfast
%doc /usr/share/doc/holdfast
%doc /usr/share/man/man1/*
