//! A compile service: `cargo run -p service -- 127.0.0.1:9500`.
//!
//! A client sends one line, `FILE_NAME LENGTH [KERNEL]`, and then that many bytes of GPU code. It gets
//! `ok`, `bad` or `busy` on a line, and then the cubin or the error. Closing the connection cancels
//! the request.

use std::error::Error;
use std::net::SocketAddr;
use std::time::Duration;

use cuda_link::link::{Linked, Linker};
use cuda_link::{Arch, Budget, Cache, Input, Worker};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const MOST_BYTES: u64 = 16 << 20;

async fn compile(linker: Linker, kernel: Option<&str>) -> cuda_link::Result<Linked> {
    match kernel {
        Some(name) => linker.program_async().await?.kernel_async(name).await,
        None => linker.link_async().await,
    }
}

async fn serve(mut client: TcpStream, linker: Linker) -> Result<(), Box<dyn Error + Send + Sync>> {
    let (reader, mut writer) = client.split();
    let (mut reader, mut line, mut code) = (BufReader::new(reader), String::new(), Vec::new());
    (&mut reader).take(1024).read_line(&mut line).await?;
    let mut words = line.split_whitespace();
    let (name, length) = words.next().zip(words.next()).ok_or("expected a name and a length")?;
    let length = Some(length.parse()?).filter(|&length| length <= MOST_BYTES).ok_or("too long")?;
    (&mut reader).take(length).read_to_end(&mut code).await?;

    let result = tokio::select! {
        result = compile(linker.input(Input::new(name, code)), words.next()) => result,
        // The client has gone. Dropping the other future kills its compiler.
        _ = reader.read_u8() => return Ok(()),
    };
    let reply = match result {
        Ok(linked) => [b"ok\n", linked.bytes()].concat(),
        Err(error) if error.is_out_of_resources() => format!("busy\n{error}").into(),
        Err(error) => format!("bad\n{error}").into(),
    };
    Ok(writer.write_all(&reply).await?)
}

async fn listen(address: SocketAddr, linker: Linker) -> Result<(), Box<dyn Error>> {
    let server = TcpListener::bind(address).await?;
    eprintln!("serving {}", server.local_addr()?);
    loop {
        let request = serve(server.accept().await?.0, linker.clone());
        tokio::spawn(async {
            request.await.unwrap_or_else(|error| eprintln!("a request failed: {error}"))
        });
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    Worker::hook();
    let address = std::env::args().nth(1).and_then(|text| text.parse().ok());
    // C++ can include any file that this user can read, so serve only those that you trust.
    let address = address.filter(|address: &SocketAddr| address.ip().is_loopback());
    let address = address.ok_or("give a loopback address, as 127.0.0.1:9500")?;

    Budget::current().max_processes(4).max_memory_bytes(2 << 30).apply();
    let linker = Linker::new(Arch::SM_90)
        .worker(&Worker::current_exe()?)
        .cache(&Cache::in_memory().max_memory_bytes(1 << 20))
        .timeout(Duration::from_secs(300));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    runtime.block_on(listen(address, linker))
}
