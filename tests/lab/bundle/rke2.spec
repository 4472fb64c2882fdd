# The stand-in's packages. As upstream's, they restart a service that is running when they are upgraded.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w1.gzdio
%global units /usr/lib/systemd/system

Name: rke2-common
Version: %{rpm_version}
Release: 0.el9
Summary: The lab's stand-in for RKE2
License: GPL-3.0-or-later
AutoReqProv: no
Requires(post): rke2-selinux >= %{policy}

%description
%{summary}

%package -n rke2-server
Summary: Its server
Requires(post): rke2-common = %{version}-%{release}

%description -n rke2-server
%{summary}

%package -n rke2-agent
Summary: Its agent
Requires(post): rke2-common = %{version}-%{release}

%description -n rke2-agent
%{summary}

%package -n rke2-selinux
Summary: An empty policy
Version: %{policy}
BuildArch: noarch

%description -n rke2-selinux
%{summary}

%install
mkdir -p %{buildroot}/usr %{buildroot}/etc/sysconfig
tar -xf %{tarball} -C %{buildroot}/usr
sed -i s,/usr/local,/usr,g %{buildroot}%{units}/*.service
for role in server agent; do mv %{buildroot}%{units}/rke2-$role.env %{buildroot}/etc/sysconfig/rke2-$role; done

%postun -n rke2-server -p <lua>
if tonumber(arg[2]) > 0 then os.execute("systemctl daemon-reload; systemctl try-restart rke2-server") end

%postun -n rke2-agent -p <lua>
if tonumber(arg[2]) > 0 then os.execute("systemctl daemon-reload; systemctl try-restart rke2-agent") end

%files
/usr/bin/*
/usr/share/rke2

%files -n rke2-server
%{units}/rke2-server.service
%config(noreplace) /etc/sysconfig/rke2-server

%files -n rke2-agent
%{units}/rke2-agent.service
%config(noreplace) /etc/sysconfig/rke2-agent

%files -n rke2-selinux
