// No output replaces an input, and a failure while writing leaves the earlier file and nothing beside it.

#include "tests/cli/cli.hpp"

namespace spansim::test {
namespace {

void check_untouched(const Folder& folder) {
    CHECK(folder.read("kept") == "good");
    CHECK(output_of("ls -A", folder) == "kept\n");
}

TEST_CASE("outputs: a full disk spoils no file of any kind") {
    for (const std::string command :
         {"matvec --csv", "matvec --steps-csv", "matvec --report", "matvec --trace", "mnist --predictions",
          "mnist --probabilities", "cnn --batch 1 --save", "mnist-train --batch 1 --epochs 1 --save"}) {
        CAPTURE(command);
        const Folder folder;
        folder.write("kept", "good");
        // The limit on files does not hold for a pipe, so the message goes through one.
        CHECK_CONTAINS(
            output_of("(trap '' XFSZ; ulimit -f 0; spansim run " + command + " kept 2>&1; echo status $?) | cat",
                      folder),
            "File too large\nstatus 2");
        check_untouched(folder);
    }
}

TEST_CASE("outputs: a table may not replace the net's config") {
    const Folder folder;
    folder.write("kept", "good");
    check_refused("spansim run cnn --net kept --csv ./kept", "--csv would replace kept, which --net reads", folder);
    check_untouched(folder);
}

TEST_CASE("outputs: a workload replaces none of its inputs, but for the weights that training starts from") {
    const Folder folder;
    folder.write("kept", "good");
    for (const std::string command : {"openmp kept --output", "cnn --train kept --save", "cnn --net kept --save",
                                      "mnist --weights kept --predictions", "mnist --expect kept --predictions"})
        check_refused("spansim run " + command + " kept", "would replace kept", folder);
    check_untouched(folder);
    for (const std::string trainer : {"cnn", "mnist-train"}) {
        const std::string train = "spansim run " + trainer + " --batch 1 --epochs 1 --lr 0.001 --save w.mat";
        output_of(train, folder);
        const std::string first = folder.read("w.mat");
        output_of(train + " --init w.mat", folder);
        CHECK((folder.read("w.mat") != first));
    }
}

TEST_CASE("outputs: no input is replaced, however it was named") {
    const Folder folder;
    folder.write("base.toml", "cores = 2");
    folder.write("m.toml", "base = 'base.toml'");
    folder.write("ci/s.toml",
                 "[[case]]\nname = 'a'\nrun = 'matvec'\n[[case]]\nname = 'b'\nrun = 'matvec --machine ../m.toml'");
    folder.write(
        "net",
        "L=1\nLC=0\nLF=1\nht_input=1\nwd_input=1\nch_input=[2]\nfull_neurons=[2]\ntraining_mat = 'rows.mat'");
    folder.write("rows.mat", "rows");
    folder.write("data/t10k-images-idx3-ubyte", blank_mnist_image());
    folder.write("data/t10k-labels-idx1-ubyte", std::string("\0\0\x08\x01\0\0\0\x01\0", 9));
    const std::string listing = "find . -type f | sort | xargs cksum";
    const std::string before = output_of("ln -s base.toml soft && ln base.toml hard && " + listing, folder);
    for (const std::string command :
         {"run cnn --net net --save rows.mat", "run cnn --net net --timing-only --csv rows.mat",
          "run mnist --data data --predictions data/t10k-labels-idx1-ubyte",
          "run mnist --data data --timing-only --csv data/t10k-labels-idx1-ubyte",
          "run matvec --machine m.toml --csv base.toml", "run matvec --machine m.toml --report soft",
          "run matvec --machine m.toml --trace hard", "run matvec --machine m.toml --csv /dev/fd/3 3>>base.toml",
          "run matvec --baseline m.toml --csv base.toml", "run graph /dev/stdin --format dot --csv net < net",
          "sweep matvec --vary machine=course,m.toml --csv m.toml",
          "sweep cnn --vary net=kimcnn,net --shard 1/2 --csv net", "check ci/s.toml --junit base.toml",
          "check ci/s.toml --case a --junit m.toml", "check ci/s.toml --junit ci/s.toml",
          "check ci/s.toml --update --junit ci/s.lock.json"})
        check_refused("spansim " + command, "would replace", folder);
    CHECK(output_of(listing, folder) == before);
}

TEST_CASE("outputs: an open descriptor is written where it stands") {
    const Folder folder;
    const std::string csv = output_of("spansim run matvec --rows 1 --csv -");
    for (const std::string output : {"/dev/stderr 2>>log", "/dev/fd/3 3>>log", "/dev/stdout >>log"}) {
        folder.write("log", "earlier\n");
        output_of("spansim run matvec --rows 1 --csv " + output, folder);
        CHECK(folder.read("log").starts_with("earlier\n" + csv));
    }
    check_refused("spansim run matvec --csv a.csv --steps-csv /dev/fd/3 3>&-", "cannot write /dev/fd/3", folder);
}

TEST_CASE("outputs: a dangling link is followed, and a leftover partial file is no obstacle") {
    const Folder folder;
    output_of(
        "mkdir results && ln -s results/a.csv link && touch results/.spansim-$$-0.partial && "
        "exec spansim run matvec --rows 1 --csv link",
        folder);
    CHECK(output_of("readlink link", folder) == "results/a.csv\n");
    CHECK(folder.read("results/a.csv").starts_with("cores,"));
    check_refused("ln -s loop loop && spansim run matvec --csv loop", "cannot write loop", folder);
}

TEST_CASE("outputs: weights that the test rows overflow are not saved") {
    const Folder folder;
    folder.write("net", "L=2\nLC=0\nLF=2\nht_input=1\nwd_input=1\nch_input=[2]\nfull_neurons=[8,2]\n");
    folder.write("rows.txt", "a\tx\nb\ty\n");
    folder.write("vectors", "x 1 0\ny 0 1\n");
    const Finished finished = folder.run(
        "spansim run cnn --net net --train rows.txt --test rows.txt --embeddings vectors --lr 1e30 --save w.mat");
    CHECK(finished.status == 1);
    CHECK_CONTAINS(finished.err, "logits that are not finite; try a lower --lr");
    CHECK(output_of("ls -A", folder) == "net\nrows.txt\nvectors\n");
}

TEST_CASE("outputs: no signal that ends a run leaves a partial file") {
    for (const std::string signal : {"INT", "QUIT", "TERM", "HUP", "XCPU"}) {
        CAPTURE(signal);
        const Folder folder;
        folder.write("kept", "good");
        const Finished finished =
            folder.run("ulimit -c 0; timeout --preserve-status -s " + signal +
                       " 0.2 spansim run mnist --count 1000000000 --threads 1 --predictions kept");
        CHECK(finished.status > 128);
        check_untouched(folder);
    }
}

}  // namespace
}  // namespace spansim::test
