//! Single stages of an inspection, in-process.

mod trees;

use criterion::{Criterion, criterion_group, criterion_main};
use shepherd::Hashing;
use shepherd::internals::Stages;
use trees::Tree;

fn inventory(criterion: &mut Criterion) {
    let tree = Tree::new(|| trees::files("", 50_000, 1));
    let mut group = criterion.benchmark_group("inventory");
    group.bench_function("streamed", |bencher| {
        let stages = Stages::open(tree.lane()).unwrap();
        bencher.iter(|| assert!(stages.stream_inventory().unwrap() > 50_000));
    });
    group.bench_function("baseline", |bencher| {
        let fixture = &*tree;
        bencher.iter(|| fixture.git(["ls-files", "-z", "-v", "--stage"]));
    });
}

fn hashing(criterion: &mut Criterion) {
    for (name, tree) in trees::by_content() {
        let mut group = criterion.benchmark_group(format!("hashing/{name}"));
        for (mode, hashing) in [("auto", Hashing::Auto), ("git", Hashing::Git)] {
            group.bench_function(mode, |bencher| {
                let stages = Stages::open(tree.lane()).unwrap();
                bencher.iter(|| assert!(stages.hash_files(hashing).unwrap()));
            });
        }
    }
}

criterion_group!(name = benches; config = trees::settings(); targets = inventory, hashing);
criterion_main!(benches);
