//! Compiles `proto/` without protoc, and keeps its comments for gRPC reflection.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = ["delayq/v1/delay_queue.proto", "delayq/v1/admin.proto"];
    let descriptors = protox::compile(files, ["proto"])?;
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out_dir.join("descriptors.bin"), descriptors.encode_to_vec())?;
    let generator = tonic_prost_build::configure().build_server(false);
    generator.bytes(".").btree_map(".").compile_fds(descriptors)?;
    Ok(())
}
