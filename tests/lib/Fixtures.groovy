// The inputs of the .nf.test files: each step's output on the demo data.
class Fixtures {
    static boolean isBuilt = false

    static String getPath(String name) {
        if (!isBuilt) {
            def process = new ProcessBuilder('tests/lib/make_fixtures').redirectErrorStream(true).start()
            def log = process.text
            assert process.waitFor() == 0, log
            isBuilt = true
        }
        return new File('.nf-test/fixtures', name).absolutePath
    }

    // The same, as Nextflow code.
    static String formatFile(String name) {
        return "file('${getPath(name)}')"
    }

    // What Python prints for an expression of `stored`, the content of an h5ad or NumPy file.
    static String evaluatePython(path, String expression) {
        def code = "import sys, anndata, numpy; stored = (anndata.read_h5ad if sys.argv[1].endswith('.h5ad') else numpy.load)(sys.argv[1]); print(${expression})"
        return new ProcessBuilder('python3', '-c', code.toString(), path.toString()).redirectErrorStream(true).start().text.trim()
    }

    // A table as a list of rows by column name.
    static List<Map> readRows(path) {
        def lines = new File(path.toString()).readLines().collect { line -> line.split('\t', -1) as List }
        return lines.tail().collect { values -> [lines.head(), values].transpose().collectEntries() }
    }
}
