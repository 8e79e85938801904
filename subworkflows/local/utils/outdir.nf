// How results reach --outdir. They are published into unfinished/<timestamp>/, and replace an earlier run's only when
// this run has succeeded. pipeline_info/checksums.json lists the files that the pipeline wrote: only a listed file that
// is unchanged and has a successor is ever deleted. Any other file that must make way is moved to previous/<timestamp>/.

include { listChildren ; isDirectory } from './main'

// The report comes last, so where there is one the rest is there too.
def getResultDirectories() {
    return ['samples', 'alleles', 'cohort', 'benchmark', 'explain', 'spatial', 'survival', 'multiqc']
}

def isLink(path) {
    return path.scheme == 'file' && java.nio.file.Files.isSymbolicLink(path)
}

def isPresent(path) {
    return isLink(path) || path.exists()
}

def getRealPath(path) {
    return path.scheme == 'file' && path.exists() ? path.toRealPath() : path
}

// The paths, relative to root, of the files and links at or below root/name.
def listRelativePaths(root, name) {
    def path = root.resolve(name)
    if (!isLink(path) && isDirectory(path)) {
        return listChildren(path).collectMany { child -> listRelativePaths(root, "${name}/${child.name}".toString()) }
    }
    return isPresent(path) ? [name] : []
}

// An object cannot be edited without a new date, so it need not be downloaded.
def computeChecksum(path) {
    if (isLink(path)) {
        return "link:${java.nio.file.Files.readSymbolicLink(path)}".toString()
    }
    if (path.scheme != 'file') {
        return "${path.size()}:${path.lastModified()}".toString()
    }
    def crc = new java.util.zip.CRC32()
    path.eachByte(1048576) { buffer, length -> crc.update(buffer, 0, length) }
    return "${path.size()}:${Long.toHexString(crc.value)}".toString()
}

def isUnchanged(path, checksum) {
    return checksum && isPresent(path) && (isLink(path) || !isDirectory(path)) && computeChecksum(path) == checksum
}

// Deletes path's parents below root while they are empty.
def pruneParents(path, root) {
    def directory = path.parent
    if (directory != root && directory.startsWith(root) && !isLink(directory) && !listChildren(directory)) {
        directory.deleteDir()
        pruneParents(directory, root)
    }
}

def deleteFile(path, root) {
    java.nio.file.Files.delete(path)
    pruneParents(path, root)
}

def moveFile(source, target, root) {
    if (source.scheme == 'file') {
        target.parent.mkdirs()
        java.nio.file.Files.move(source, target)
    }
    else {
        source.moveTo(target)
    }
    pruneParents(source, root)
}

def readChecksums(outdir) {
    def path = outdir.resolve('pipeline_info/checksums.json')
    return [:] + (path.exists() ? new groovy.json.JsonSlurperClassic().parseText(path.getText('UTF-8')) : [:])
}

def writeJson(path, content) {
    path.parent.mkdirs()
    path.setText(groovy.json.JsonOutput.prettyPrint(groovy.json.JsonOutput.toJson(content)), 'UTF-8')
}

// Why this run may not write into outdir, or null.
def findOutdirProblem(outdir, inputs) {
    def existing = getResultDirectories().collect { name -> outdir.resolve(name) }.findAll { path -> path.exists() }
    if (existing && !['params.json', 'checksums.json'].any { name -> outdir.resolve("pipeline_info/${name}").exists() }) {
        return "--outdir has ${existing.collect { path -> path.name }.join(', ')} already, from no run of this pipeline. Choose another directory."
    }
    def inside = inputs.find { input ->
        (existing + [outdir.resolve('unfinished')]).any { path -> input.startsWith(path) || getRealPath(input).startsWith(getRealPath(path)) }
    }
    return inside ? "${inside} is an input, and lies among results that this run would replace. Copy it elsewhere, or choose another --outdir." : null
}

// Moves the staged files `names` into outdir, in place of the files `obsolete`. Returns those moved to previous/.
def installFiles(outdir, timestamp, names, obsolete) {
    def checksums = readChecksums(outdir)
    def successors = names.toSet()
    // A directory that loses a file, such as that of a sample that now fails, is archived whole.
    def incomplete = obsolete.findAll { name -> !(name in successors) }.collect { name -> outdir.resolve(name).parent }.toSet()
    def archived = []
    (obsolete.reverse() + names).each { entry ->
        listRelativePaths(outdir, entry).each { name ->
            def path = outdir.resolve(name)
            // The empty files of -stub are no successors.
            if (name in successors && !workflow.stubRun && !(path.parent in incomplete) && isUnchanged(path, checksums[name])) {
                deleteFile(path, outdir)
            }
            else {
                moveFile(path, outdir.resolve("previous/${timestamp}/${name}"), outdir)
                archived.add(name)
            }
        }
        checksums.remove(entry)
    }
    names.each { name ->
        moveFile(outdir.resolve("unfinished/${timestamp}/${name}"), outdir.resolve(name), outdir)
        checksums[name] = computeChecksum(outdir.resolve(name))
    }
    writeJson(outdir.resolve('pipeline_info/checksums.json'), checksums)
    return archived
}

// Nextflow writes each run's trace and timeline under its timestamp. The names without one lead to the latest run's.
def installLogs(outdir, timestamp) {
    def staging = outdir.resolve("unfinished/${timestamp}/pipeline_info")
    def trace = outdir.resolve("pipeline_info/execution_trace_${timestamp}.txt")
    if (!trace.exists()) {
        return []
    }
    staging.mkdirs()
    trace.copyTo(staging.resolve('execution_trace.txt'))
    // The timeline itself is written after this handler.
    staging.resolve('execution_timeline.html').text = "<!doctype html><meta http-equiv=\"refresh\" content=\"0; url=execution_timeline_${timestamp}.html\">\n"
    return installFiles(outdir, timestamp, ['pipeline_info/execution_trace.txt', 'pipeline_info/execution_timeline.html'], [])
}

// Returns the files that were moved to previous/.
def installResults(outdir, timestamp, parameters) {
    def staging = outdir.resolve("unfinished/${timestamp}")
    def recorded = parameters.findAll { name, _value -> name != 'trace_report_suffix' }
    writeJson(staging.resolve('pipeline_info/params.json'), recorded.collectEntries { name, value -> [name, value instanceof Number ? value : value?.toString()] })
    def listed = readChecksums(outdir).keySet().findAll { name -> !name.startsWith('pipeline_info/execution_') }.toList()
    def names = (['pipeline_info'] + getResultDirectories()).collectMany { name -> listRelativePaths(staging, name) }
    // Format 1 had no checksums, so any of its files may have been edited.
    def archived = installFiles(outdir, timestamp, names, listed ?: getResultDirectories())
    deleteStagedCopies(outdir)
    return archived
}

// What a failed or killed run left in unfinished/ is deleted only where the results hold an identical file.
def deleteStagedCopies(outdir) {
    def checksums = readChecksums(outdir)
    listChildren(outdir.resolve('unfinished'))
        .findAll { staging -> !isLink(staging) && staging.name ==~ /\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d/ }
        .each { staging ->
            getResultDirectories()
                .collectMany { name -> listRelativePaths(staging, name) }
                .findAll { name -> isUnchanged(staging.resolve(name), checksums[name]) }
                .each { name -> deleteFile(staging.resolve(name), outdir) }
        }
}

// Nextflow's own message for a copy that fails does not give the cause.
def findFullDisks(paths) {
    return paths.findAll { path -> path.scheme == 'file' && path.exists() && path.toFile().usableSpace < 50000000 }
}
