//! The cache's `Store`, on Redis.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cuda_link::Store;
use redis::{Client, Cmd, Connection, FromRedisValue, RedisResult};

/// The cache stops waiting sooner. This ends the call that it has left behind.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// An entry goes when no machine has asked for it in this long.
const KEPT_SECONDS: u64 = 30 * 24 * 3600;

pub(crate) struct RedisStore {
    client: Client,
    idle: Mutex<Vec<Connection>>,
}

impl RedisStore {
    /// It connects when first used, so a server that is down stops nothing.
    pub(crate) fn new(url: &str) -> RedisResult<Self> {
        Ok(Self { client: Client::open(url)?, idle: Mutex::default() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(TIME_LIMIT)?;
        connection.set_read_timeout(Some(TIME_LIMIT))?;
        connection.set_write_timeout(Some(TIME_LIMIT))?;
        Ok(connection)
    }

    fn ask<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let idle = self.idle().pop();
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        // After one fails, the others are likely dead too.
        let answer = command.query(&mut connection).inspect_err(|_| self.idle().clear())?;
        self.idle().push(connection);
        Ok(answer)
    }
}

impl Store for RedisStore {
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let mut command = redis::cmd("GETEX");
        command.arg(format!("cuda-link:{key}")).arg("EX").arg(KEPT_SECONDS);
        self.ask(&command).map_err(io::Error::other)
    }

    fn put(&self, key: &str, entry: &[u8]) -> io::Result<()> {
        let command = Cmd::set_ex(format!("cuda-link:{key}"), entry, KEPT_SECONDS);
        self.ask(&command).map_err(io::Error::other)
    }
}
