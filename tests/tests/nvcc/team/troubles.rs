//! A store's troubles cost a miss and one warning, and its credentials go nowhere.

use std::net::TcpListener;

use tests::servers::{Redis, S3, free_port};

use super::{Variables, command, flush, store, warnings};
use crate::project::{Project, Route, need, succeed, text};

fn machine() -> Option<Project> {
    let project = Project::new("13.0")?;
    for name in ["a", "b"] {
        project.write(&format!("{name}.cu"), format!("__global__ void {name}() {{}}"));
    }
    project.write("build.sh", "nvcc -ptx a.cu & nvcc -ptx b.cu; wait");
    Some(project)
}

/// Builds two sources on a new machine, and gives all that it printed and kept.
#[track_caller]
fn assert_one_warning(variables: &Variables, words: &str) -> String {
    let Some(project) = machine() else { return String::new() };
    let output =
        succeed(command(&project, "exec -- sh build.sh", variables).env("CUDA_LINK_LOG", "1"));
    let told = warnings(&output);
    assert!(matches!(&told[..], [warning] if warning.contains(words)), "{told:?}");
    assert!(text(&output.stderr).contains("2 kernels compiled"));
    assert!(text(&project.read("b.ptx")).contains(".entry _Z1bv"));
    let info = succeed(&mut command(&project, "cache info --json", variables)).stdout;
    let kept = project.command("grep").args(["-ra", "", "../cache/local", "../cache/v1"]).output();
    [output.stderr, info, kept.unwrap().stdout].map(|bytes| text(&bytes)).concat()
}

#[test]
fn redis_that_is_down_silent_full_or_damaged() {
    let (redis, project) = need!(Redis::start().zip(machine()));
    assert_one_warning(&store(format!("redis://127.0.0.1:{}", free_port())), "refused");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_one_warning(&store(format!("redis://{}", silent.local_addr().unwrap())), "in time");

    let variables = store(redis.address());
    redis.ask("CONFIG SET maxmemory 1");
    assert_one_warning(&variables, "it is full");
    redis.ask("CONFIG SET maxmemory 0");
    succeed(&mut command(&project, "exec -- sh build.sh", &variables));
    flush(&project, &variables);
    for damage in ["'setrange', k, 40, 'damage'", "'set', k, 'zzzz'"] {
        redis.ask(&format!(
            "EVAL \"for _, k in ipairs(redis.call('keys', '*')) do redis.call({damage}) end\" 0"
        ));
        assert_one_warning(&variables, "damaged");
    }

    // That build has mended the entries, which a full store still serves.
    redis.ask("CONFIG SET maxmemory 1");
    let (output, route) = project.run(project.clean(project.ours("-ptx a.cu").envs(variables)));
    assert_eq!((route, text(&output.stderr)), (Route::Reused, String::new()));
}

#[test]
fn without_exec_the_first_compile_warns_and_a_silent_store_is_left_alone() {
    let (project, silent) = (need!(machine()), TcpListener::bind("127.0.0.1:0").unwrap());
    let variables = store(format!("redis://{}?read-only", silent.local_addr().unwrap()));
    let told = ["-ptx a.cu", "-ptx b.cu"]
        .map(|line| warnings(&succeed(project.ours(line).envs(variables.clone()))));
    assert_eq!(told.map(|told| told.len()), [1, 0]);
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
}

#[test]
fn a_compile_ends_while_its_results_wait_and_a_read_only_store_gets_none() {
    let (redis, project) = need!(Redis::start().zip(machine()));
    let (variables, read_only) = (store(redis.address()), store(redis.address() + "?read-only"));
    redis.ask("CLIENT PAUSE 600000 WRITE");
    // A build may pass on other pipes than the standard ones, and wait for those too.
    let mut shell = project.command("sh");
    shell.args(["-c", "\"$@\" 3>&1 4>&2", "sh"]).arg(tests::executable()).arg(&project.nvcc);
    assert_eq!(text(&succeed(shell.args(["-ptx", "a.cu"]).envs(variables.clone())).stderr), "");
    assert_eq!(redis.number("DBSIZE"), 0);
    redis.ask("CLIENT UNPAUSE");
    tests::servers::wait_until("the results arrive unasked", || redis.number("DBSIZE") > 0);
    flush(&project, &variables);

    let (count, untrusted) = (redis.number("DBSIZE"), need!(machine()));
    let route = |line| untrusted.run(untrusted.ours(line).envs(read_only.clone())).1;
    assert_eq!(["-ptx a.cu", "-ptx b.cu"].map(route), [Route::Reused, Route::Compiled]);
    flush(&untrusted, &variables);
    assert_eq!(redis.number("DBSIZE"), count);
}

#[test]
fn results_wait_for_a_store_that_is_down_and_flush_tells_whether_they_arrived() {
    let (project, port) = (need!(machine()), free_port());
    let variables = store(format!("redis://127.0.0.1:{port}"));
    succeed(project.ours("-ptx a.cu").envs(variables.clone()));
    assert!(!command(&project, "cache flush", &variables).output().unwrap().status.success());
    let _redis = need!(Redis::start_with(port, &[]));
    flush(&project, &variables);
    let (_, route) = project.run(project.clean(project.ours("-ptx a.cu").envs(variables)));
    assert_eq!(route, Route::Reused);
}

#[test]
fn a_password_opens_redis_and_is_never_shown() {
    let redis = need!(Redis::start_with(free_port(), &["--requirepass", "right-secret"]));
    let in_address = |password| store(format!("redis://:{password}@127.0.0.1:{}", redis.port));
    assert!(
        !assert_one_warning(&in_address("wrong-secret"), "refuses the password")
            .contains("-secret")
    );
    assert_one_warning(&store(redis.address()), "REDISCLI_AUTH");
    let apart = [store(redis.address()), vec![("REDISCLI_AUTH", "right-secret".into())]].concat();
    let project = need!(machine());
    for variables in [in_address("right-secret"), apart] {
        let info = text(&succeed(&mut command(&project, "cache info", &variables)).stdout);
        assert!(info.contains(&format!("store: {} answers", redis.address())), "{info}");
    }
    let refused = command(&project, "cache info", &store("redis://:a/wrong-secret@host")).output();
    let error = text(&refused.unwrap().stderr);
    assert!(error.contains("error: CUDA_LINK_STORE") && !error.contains("secret"), "{error}");
}

#[test]
fn s3_that_refuses_lacks_the_bucket_or_is_down() {
    let s3 = need!(S3::start());
    for (name, value, words) in [
        ("AWS_SECRET_ACCESS_KEY", "wrong-of-the-tests", "SignatureDoesNotMatch"),
        ("AWS_ACCESS_KEY_ID", "", "set AWS_ACCESS_KEY_ID"),
        ("AWS_CA_BUNDLE", "/absent.pem", "absent.pem"),
        ("CUDA_LINK_STORE", "s3://absent", "NoSuchBucket"),
        ("AWS_ENDPOINT_URL_S3", &format!("http://127.0.0.1:{}", free_port()), "refused"),
    ] {
        let variables = [S3::variables(s3.port), vec![(name, value.into())]].concat();
        assert!(!assert_one_warning(&variables, words).contains("-of-the-tests"));
    }
}
