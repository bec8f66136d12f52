# frozen_string_literal: true

require_relative 'replicas'
require_relative 'run_result'
require_relative 'settings'

module PuppetX
  module Holdfast
    # Sends runs' results from a thread of its own, since a report processor holds a JRuby.
    class Outbox
      PATIENCE = 0.7
      CAPACITY = 1000
      PAUSE = 5
      MAX_AGE = 60 * 60

      def self.shared
        @shared ||= new
      end

      def initialize
        @lock = Mutex.new
        @waiting = []
      end

      # Waits a moment for the result to arrive, unless earlier ones are still waiting.
      def deliver(result)
        settings = Settings.current
        sender = @lock.synchronize do
          @settings = settings
          drop(@waiting.shift, 'too many results are waiting') if @waiting.size >= CAPACITY
          @waiting << result
          @sender = Thread.new { send_all } unless @sender&.alive?
        end
        sender&.join(PATIENCE)
      end

      private

      def send_all
        while (result = take)
          send_one(result)
        end
      end

      def take
        @lock.synchronize do
          @sender = nil if @waiting.empty?
          @waiting.shift
        end
      end

      def send_one(result)
        replicas.tell(result)
        @is_stuck = false
      rescue Replicas::Unreachable => e
        return drop(result, e.message) if result.age > MAX_AGE

        pause(e.message)
        retry
      rescue StandardError => e
        drop(result, e.message)
      end

      def pause(reason)
        Puppet.warning("holdfast: the results of runs are waiting: #{reason}") unless @is_stuck
        @is_stuck = true
        sleep(PAUSE)
      end

      def replicas
        @replicas = Replicas.new(@settings, :results) unless @replicas&.settings == @settings
        @replicas
      end

      def drop(result, reason)
        Puppet.warning("holdfast: dropped the result of a run of `#{result.name}`: #{reason}")
      end
    end
  end
end
