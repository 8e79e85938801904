// Where tasks get their software. conf/software.config names each process's image.

def usesManagedSoftware() {
    return workflow.containerEngine || workflow.profile.tokenize(',').any { name -> name in ['conda', 'micromamba'] + getCloudProfiles() }
}

def getCloudProfiles() {
    return ['awsbatch', 'googlebatch', 'azurebatch']
}

def hasImage(image, sif_directory) {
    def version = workflow.manifest.version
    if (workflow.containerEngine in ['singularity', 'apptainer']) {
        return file("${sif_directory}/sctumor-${image}-${version}.sif").exists()
    }
    def command = ['sh', '-c', '"$@" >/dev/null 2>&1', 'sh', workflow.containerEngine, 'image', 'inspect', "localhost/sctumor-${image}:${version}"]
    return command.collect { word -> word.toString() }.execute().waitFor() == 0
}

// Stops the run, before any task, if one would lack its image or a cloud its settings.
def checkPlatform(images, parameters) {
    def profiles = workflow.profile.tokenize(',')
    def required_params = [awsbatch: ['container_registry', 'queue', 'region'], googlebatch: ['container_registry', 'google_project', 'region'], azurebatch: ['container_registry', 'region']]
    def problems = profiles.collectMany { profile ->
        (required_params[profile] ?: []).findAll { name -> !parameters[name] }.collect { name -> "-profile ${profile} needs --${name}." }
    }
    if (!problems && workflow.containerEngine && !parameters.container_registry) {
        def required_images = images + (profiles.contains('gpu') ? ['cuda'] : [])
        def missing = required_images.findAll { image -> !hasImage(image, parameters.sif_dir ?: "${projectDir}/.tools/images") }
        if (missing) {
            problems.add("${workflow.containerEngine} has no image for ${missing.join(', ')}. Run `make containers IMAGES='${missing.join(' ')}'` in ${projectDir}, or give --container_registry.")
        }
    }
    if (problems) {
        error(problems.join('\n'))
    }
}
