// Files and digests.

// Why a file cannot be used, or null. Nextflow stages local files through a shell without quoting these characters.
def findFileProblem(path) {
    if (!path.exists()) {
        return "${path.toUriString()} does not exist."
    }
    def unsafe = path.scheme == 'file' ? path.toString().find(/[$*?\[{]/) : null
    return unsafe ? "${path} has a '${unsafe}' in its path, which Nextflow cannot stage. Rename it, or link to it." : null
}

// In Google's storage, every name that ends in a slash exists.
def stripTrailingSlash(name) {
    return name.replaceAll('(?<=[^/])/+$', '')
}

// A file named by a parameter, or [] for none.
def resolveInputFile(value, name) {
    if (!value) {
        return []
    }
    def path = file(stripTrailingSlash(value.toString()), glob: false)
    if (findFileProblem(path)) {
        error("--${name}: ${findFileProblem(path)}")
    }
    return path
}

// A path written in a table is relative to that table.
def resolvePath(name, table) {
    def expanded = stripTrailingSlash(name.startsWith('~/') ? System.getProperty('user.home') + name.substring(1) : name)
    def is_absolute = expanded.startsWith('/') || expanded ==~ /(?i)[a-z][a-z0-9+]*:\/\/.*/
    return is_absolute ? file(expanded, glob: false) : table.resolveSibling(expanded).normalize()
}

// JsonSlurper's maps are built lazily and without a lock, so two operators that read one at once can see it incomplete.
def copyDeep(value) {
    if (value instanceof Map) {
        return value.collectEntries { key, item -> [key, copyDeep(item)] }
    }
    return value instanceof List ? value.collect { item -> copyDeep(item) } : value
}

// What a planning process wrote: its JSON, or its error message.
def readPlan(result) {
    return result.extension == 'json' ? copyDeep(new groovy.json.JsonSlurper().parseText(result.text)) : [problem: result.getText('UTF-8')]
}

// Ends the run if a channel's one map has a `problem`, and else passes it on. An error() inside an operator with outputs
// would let later operators see a null.
def stopOnProblem(ch_maps) {
    ch_maps.filter { entry -> entry.problem as boolean }.subscribe { entry -> error(entry.problem.toString()) }
    return toValue(ch_maps.filter { entry -> !entry.problem })
}

// A channel of at most one item as a value, which any number of tasks can read.
def toValue(ch_item) {
    return ch_item.collect(flat: false).map { items -> items[0] }
}

def quoteForShell(value) {
    return "'${value.toString().replace("'", "'\\''")}'"
}

// A channel of [meta, path] as one list, in an order that -resume can rely on.
def collectFiles(ch_files) {
    return sortByName(ch_files.map { _meta, path -> path })
}

def sortByName(ch_paths) {
    return ch_paths.toList().map { paths -> paths.toSorted { path -> path.name } }
}

// Azure's paths have an isDirectory() of their own, which only looks for a trailing slash.
def isDirectory(path) {
    return java.nio.file.Files.isDirectory(path)
}

// Without the file by which Nextflow marks a directory on Azure.
def listChildren(directory) {
    def entries = []
    if (isDirectory(directory)) {
        directory.eachFile { child -> entries.add(child) }
    }
    return entries.findAll { child -> child.name != '.azure_blob_dir' }.sort { child -> child.name }
}

def listFilesRecursively(path) {
    return isDirectory(path) ? listChildren(path).collectMany { child -> listFilesRecursively(child) } : [path].findAll { child -> child.isFile() }
}

// Nextflow hashes a directory by its own date, which an edit to a file inside does not change.
def describeCounts(path) {
    def parts = listFilesRecursively(path)
    def is_directory = isDirectory(path)
    def stamp = is_directory ? parts.collect { part -> "${part.name}:${part.size()}:${part.lastModified()}" } : []
    // A run's directory also holds reads and images. Zarr and HDF5 other than loom are streamed, and the rest is loaded whole.
    def is_zarr = parts.any { part -> part.name in ['zarr.json', '.zgroup'] }
    def matrices = parts.findAll { part -> part.name =~ /(?i)(matri(x|ces).*\.h5|\.mtx(\.\w+)?)$/ }
    def counts = is_zarr || !is_directory ? parts : (matrices ?: parts.findAll { part -> part.name =~ /(?i)\.(h5\w*|loom|rds|rda(ta)?|[ct]sv|txt|tar|zip)(\.\w+)?$/ })
    def loaded = is_zarr ? [] : counts.findAll { part -> !(part.name =~ /(?i)\.(h5|h5ad|h5mu)$/) }
    return [bytes: counts.sum(0) { part -> part.size() }, loaded: loaded.sum(0) { part -> part.size() }, stamp: stamp.join(' ').md5()]
}

// Nextflow does not hash imported Python. The planning tasks rerun after any edit in bin/, and the plan has a digest of
// the imports of each other step (bin/sctumor/runtime/digests.py).
def computeBinDigest() {
    def root = file("${projectDir}/bin")
    return listFilesRecursively(root)
        .findAll { source -> source.parent.name != '__pycache__' && !source.name.startsWith('.') }
        .collect { source -> "${root.relativize(source)}:${source.bytes.md5()}" }
        .join(' ')
        .md5()
}

def selectDigest(ch_digests, step) {
    return ch_digests.map { digests -> digests[step] }
}

// Only what the task reads, so that -resume ignores other edits; in base64, so that a shell never interprets it.
def encodeSheet(rows) {
    def columns = ['sample', 'patient', 'condition']
    def lines = rows.collect { row -> columns.collect { column -> '"' + row[column].replace('"', '""') + '"' } }
    return ([columns] + lines).collect { fields -> fields.join(',') + '\n' }.join('').getBytes('UTF-8').encodeBase64().toString()
}
