//! A Slurm cluster whose two nodes, `n1` and `n2`, are this machine. It enforces no limits.

use std::fs;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Server, free_port, wait_until};
use crate::processes::with_variable;

/// A controller, and two nodes of two cores each.
#[derive(Debug)]
pub struct Slurm {
    nodes: Vec<Server>,
    _controller: Server,
    _munge: Server,
    folder: TempDir,
}

fn output(command: &mut Command) -> String {
    String::from_utf8_lossy(&command.output().expect("a program").stdout).trim().into()
}

/// Slurm listens on every address, so only those who have this daemon's key may use it.
fn munge(folder: &Path) -> Server {
    output(Command::new("/usr/sbin/mungekey").arg("--keyfile=key").current_dir(folder));
    let mut daemon = Command::new("/usr/sbin/munged");
    daemon.args(["--foreground", "--force"]).stderr(Stdio::null());
    for (flag, name) in
        [("key-file", "key"), ("socket", "munge"), ("pid-file", "pid"), ("seed-file", "seed")]
    {
        daemon.arg(format!("--{flag}={}", folder.join(name).display()));
    }
    let server = Server(daemon.spawn().expect("munged"));
    wait_until("munged listens", || UnixStream::connect(folder.join("munge")).is_ok());
    server
}

impl Slurm {
    /// Skips if Slurm is absent, since only root can install it.
    pub fn start() -> Option<Self> {
        let daemons = ["slurmctld", "slurmd"].map(|name| PathBuf::from("/usr/sbin").join(name));
        if !daemons.iter().all(|daemon| daemon.exists()) {
            crate::skip(
                "it needs root, to install the packages slurmctld, slurmd and slurm-client",
            );
            return None;
        }
        let (folder, ports) = (TempDir::new().expect("a folder"), [(); 3].map(|()| free_port()));
        let (root, user) = (folder.path().display(), output(Command::new("id").arg("-un")));
        let (host, [port, first, second]) = (output(Command::new("uname").arg("-n")), ports);
        let host = host.split('.').next().unwrap_or_default();
        let node = format!("NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000");
        let settings = format!(
            "ClusterName=tests\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={port}\n\
             SlurmUser={user}\nSlurmdUser={user}\nAuthInfo=socket={root}/munge\n\
             StateSaveLocation={root}/state\nSlurmdSpoolDir={root}/%n\n\
             SlurmctldPidFile={root}/controller.pid\nSlurmdPidFile={root}/%n.pid\n\
             SlurmctldLogFile={root}/controller.log\nSlurmdLogFile={root}/%n.log\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none\n\
             SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=4000\n\
             SlurmdParameters=config_overrides\nMailProg=/bin/true\n\
             NodeName=n1 {node} Port={first}\nNodeName=n2 {node} Port={second}\n\
             PartitionName=all Nodes=n1,n2 Default=YES\n"
        );
        let file = folder.path().join("slurm.conf");
        fs::write(&file, settings).expect("room");
        let start = |daemon: &PathBuf, flags: &[&str], port| {
            let mut command = Command::new(daemon);
            command.arg("-D").args(flags).env("SLURM_CONF", &file).current_dir(folder.path());
            Server::start(&mut command, port).expect("a daemon")
        };
        let munge = munge(folder.path());
        let controller = start(&daemons[0], &[], port);
        let nodes = [("n1", first), ("n2", second)]
            .map(|(name, port)| start(&daemons[1], &["-N", name], port));
        let slurm = Self { nodes: nodes.into(), _controller: controller, _munge: munge, folder };
        wait_until("both nodes are idle", || slurm.ask("sinfo -hN -o%T") == "idle\nidle");
        Some(slurm)
    }

    /// The variable with which Slurm's commands find this cluster.
    pub fn variable(&self) -> (&'static str, PathBuf) {
        ("SLURM_CONF", self.folder.path().join("slurm.conf"))
    }

    /// What one of Slurm's commands prints.
    pub fn ask(&self, line: &str) -> String {
        let mut words = line.split(' ');
        output(Command::new(words.next().expect("a program")).args(words).envs([self.variable()]))
    }

    fn processes(&self) -> Vec<u32> {
        with_variable(&format!("SLURM_CONF={}\0", self.variable().1.display()))
    }

    /// The processes of the jobs on a node, without Slurm's own.
    pub fn jobs_on(&self, node: &str) -> Vec<u32> {
        let on_node = with_variable(&format!("SLURMD_NODENAME={node}\0"));
        self.processes().into_iter().filter(|id| on_node.contains(id)).collect()
    }

    /// Ends all of `n2` at once: its daemon, its jobs, and what watches those.
    pub fn kill_second_node(&mut self) {
        let parent = |id: &u32| {
            let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
            stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse::<u32>().ok()
        };
        let is_watcher = |id: &u32| {
            fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|name| name == "slurmstepd\n")
        };
        let jobs = self.jobs_on("n2");
        self.nodes.truncate(1);
        kill(jobs.iter().filter_map(parent).filter(is_watcher).chain(jobs.iter().copied()));
    }
}

fn kill(processes: impl Iterator<Item = u32>) {
    let ids = Vec::from_iter(processes.map(|id| id.to_string()));
    output(Command::new("sh").args(["-c", "kill -KILL \"$@\"", "sh"]).args(ids));
}

impl Drop for Slurm {
    fn drop(&mut self) {
        kill(self.processes().into_iter());
    }
}
