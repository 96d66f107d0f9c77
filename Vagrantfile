# A Debian 12 VM for trials: `vagrant up`, then `testbed run campaign.yaml`.
# To change it: TESTBED_BOX=my/box TESTBED_CPUS=4 TESTBED_MEMORY=8192 vagrant up

def count(name, default, unit)
  value = ENV.fetch(name, default)
  return value.to_i if value.match?(/\A[1-9][0-9]*\z/)

  abort "#{name} is #{value.inspect}; give a whole number of #{unit}, such as #{default}"
end

cpus = count("TESTBED_CPUS", "2", "CPUs")
memory = count("TESTBED_MEMORY", "2048", "megabytes")

Vagrant.configure("2") do |config|
  # Bento builds for Apple silicon too; Debian's own box is for libvirt.
  config.vm.box = ENV.fetch("TESTBED_BOX", "bento/debian-12")

  config.vm.provider "virtualbox" do |virtualbox|
    virtualbox.cpus = cpus
    virtualbox.memory = memory
  end

  config.vm.provider "libvirt" do |libvirt, override|
    override.vm.box = ENV.fetch("TESTBED_BOX", "debian/bookworm64")
    libvirt.cpus = cpus
    libvirt.memory = memory
  end

  # A run brings its code and takes its results over SSH, so the VM sees none of your files.
  config.vm.synced_folder ".", "/vagrant", disabled: true

  %w[packages.txt provision.sh].each do |name|
    source = File.expand_path("vagrant/#{name}", __dir__)
    config.vm.provision "file", source: source, destination: "/tmp/testbed/#{name}"
  end
  config.vm.provision "shell", inline: "sh /tmp/testbed/provision.sh"
end
