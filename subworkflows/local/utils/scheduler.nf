// Before 26.10, Nextflow's local executor updates its counts of free CPUs and memory from two threads without a lock.
// Lost updates add up until no task fits and the run hangs. With no task running all is free, so the counts are reset.
// Call this after the last process, when every executor exists. Versions with atomic counts lack these fields.
def startResourceCountReset() {
    def executors = nextflow.Global.session.executorFactory.executors.values()
    def monitors = executors.collect { executor -> executor.monitor }.findAll { monitor -> monitor?.hasProperty('availCpus') }
    def resetCounts = { ->
        monitors.findAll { monitor -> monitor.getRunningQueue().isEmpty() }.each { monitor ->
            monitor.availCpus = monitor.maxCpus
            monitor.availMemory = monitor.maxMemory
        }
    }
    new java.util.Timer(true).schedule(resetCounts as java.util.TimerTask, 1000, 1000)
}
