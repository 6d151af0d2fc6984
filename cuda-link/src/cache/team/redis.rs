//! A store on Redis or Valkey.

use std::io;
use std::time::Duration;

use redis::{Client, Cmd, Connection, FromRedisValue, IntoConnectionInfo, RedisError};
use url::Url;

use super::patience::{READING, WRITING};
use crate::cache::Store;
use crate::exec::{PerProcess, settings};

pub(super) struct Redis {
    client: Client,
    idle: PerProcess<Vec<Connection>>,
}

impl Redis {
    pub(super) fn new(url: &Url) -> Option<Self> {
        let info = url.as_str().into_connection_info().ok()?;
        // Naming the library would cost each process a round trip.
        let mut login = info.redis_settings().clone().set_skip_set_lib_name();
        if let Some(password) = settings::text("REDISCLI_AUTH").filter(|_| url.password().is_none())
        {
            login = login.set_password(password);
        }
        if url.scheme() == "rediss" {
            // The client takes the process's provider, and this leaves one that is there already.
            let _ = crate::tls::provider().install_default();
        }
        let client = Client::open(info.set_redis_settings(login)).ok()?;
        Some(Self { client, idle: PerProcess::default() })
    }

    fn ask<T: FromRedisValue>(&self, command: &Cmd, silence: Duration) -> io::Result<T> {
        let connect = || self.client.get_connection_with_timeout(silence);
        let on = |mut connection: Connection| {
            connection.set_read_timeout(Some(silence))?;
            connection.set_write_timeout(Some(silence))?;
            let answer = command.query(&mut connection)?;
            self.idle.lock().push(connection);
            Ok::<_, RedisError>(answer)
        };
        let idle = self.idle.lock().pop();
        match idle.map(on) {
            // A server closes connections that were idle during a long compile.
            Some(Err(cause)) if cause.is_io_error() && !cause.is_timeout() => {
                connect().and_then(on)
            }
            Some(answer) => answer,
            None => connect().and_then(on),
        }
        .map_err(|cause| self.explain(&cause))
    }

    fn explain(&self, cause: &RedisError) -> io::Error {
        let mut text = match cause.code() {
            _ if cause.is_timeout() => "it did not answer in time".into(),
            Some("NOAUTH") => "it wants a password (fix: set REDISCLI_AUTH)".into(),
            Some("WRONGPASS") => "it refuses the password".into(),
            Some("OOM") => "it is full (fix: set its maxmemory-policy to allkeys-lru)".into(),
            Some("NOPERM" | "READONLY") => {
                format!("{cause} (fix: end the address with ?read-only, if it is meant so)")
            }
            _ => cause.to_string(),
        };
        // A server quotes a command that it does not know.
        let password = self.client.get_connection_info().redis_settings().password();
        if let Some(password) = password.filter(|_| cause.code() == Some("ERR")) {
            text = text.replace(password, "...");
        }
        io::Error::other(text)
    }
}

fn name(key: &str) -> String {
    format!("cuda-link:{key}")
}

impl Store for Redis {
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        self.ask(&Cmd::get(name(key)), READING)
    }

    fn get_many(&self, keys: &[String]) -> io::Result<Vec<Option<Vec<u8>>>> {
        self.ask(redis::cmd("MGET").arg(Vec::from_iter(keys.iter().map(|key| name(key)))), READING)
    }

    fn put(&self, key: &str, entry: &[u8]) -> io::Result<()> {
        self.ask(&Cmd::set(name(key), entry), WRITING)
    }
}
