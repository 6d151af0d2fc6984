//! `redis-store URL ARCH SOURCE...` writes a cubin beside each source. What one machine has compiled,
//! every other gets from Redis.

mod store;

use std::path::Path;

use cuda_link::link::Linker;
use cuda_link::{Cache, Input, Worker};

use crate::store::RedisStore;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Worker::hook();
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [url, arch, sources @ ..] = &arguments[..] else {
        return Err("usage: redis-store redis://HOST ARCH SOURCE...".into());
    };
    let cache = Cache::user().store(RedisStore::new(url)?);
    let linker = Linker::new(arch.parse()?).cache(&cache).worker(&Worker::current_exe()?);
    for source in sources {
        let linked = linker.clone().input(Input::read(source)?).link()?;
        linked.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        linked.write(Path::new(source).with_extension("cubin"))?;
    }
    let counters = cache.counters();
    println!(
        "{} hits, {} misses, {:.1?} saved",
        counters.hits, counters.misses, counters.time_saved
    );
    Ok(())
}
